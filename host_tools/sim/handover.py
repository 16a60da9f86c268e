"""The face-and-motion paper's study, simulated: four trials of handing and pouring, under two robots."""

from pathlib import Path

import numpy as np

from edge import events as ev
from edge.disk import create_private
from edge.formats.image import jpeg_text
from edge.formats.mcap_writer import RecordingWriter
from edge.formats.recording import About
from edge.sources.xsens_protocol import pose_of
from export.cores import on_all_cores
from host_tools.sim.conduct import STEP_S, Conduct
from host_tools.sim.faces import Likeness
from host_tools.sim.suit import Suit

_PHASE_S, _PAUSE_S = 8.0, 3.0
_TRUST = {"high": 6.3, "low": 1.8}


def write_handovers(out: Path, people: int, seed: int, pace: float) -> None:
    def write(number: int) -> None:
        name = f"sim{seed}-{number:03d}"
        with create_private(out / f"{name}.mcap") as file:
            settings = ev.Settings(inputs=("face", "motion"), simulated=True)
            writer = RecordingWriter(file, About(name, "simulated"), settings)
            writer.write(_session((seed, number), pace))
            writer.finish()

    on_all_cores(write, range(1, people + 1), "simulating", "people")


def _session(seed: tuple[int, int], pace: float) -> list[ev.Event]:
    rng, events, step = np.random.default_rng(seed), list[ev.Event](), 0
    person, likeness, suit = Conduct(seed), Likeness(rng), Suit(rng)
    for trial, condition in enumerate(rng.permutation([*_TRUST] * 2).tolist(), 1):
        trust = float(np.clip(rng.normal(_TRUST[condition], 0.5), 1, 7))
        for name, seconds in (("", _PAUSE_S), ("handing", _PHASE_S * pace), ("pouring", _PHASE_S * pace)):
            difficulty = name and f"{name}, {condition} performance"
            events.append(ev.Phase(step * STEP_S, "task" if name else "prep", f"{trial} {name}", difficulty))
            for _ in range(round(seconds / STEP_S)):
                face, pose = person.step(t := round((step := step + 1) * STEP_S, 3), trust)
                events.append(pose_of(t, t, *suit.read(pose.joints, STEP_S), (0, 0)))
                if step % 2 == 0:
                    face.jpeg = jpeg_text(likeness.draw(face.values), 85) if name and face.values else ""
                    events.append(face)
                events.append(ev.Tick(t))
    return events

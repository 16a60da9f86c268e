"""A simulated study: people who go through the paper's protocol, each saved as a CSV folder."""

from bisect import bisect_right
from collections.abc import Iterator
from pathlib import Path
from statistics import fmean

import numpy as np

from edge.events import PLACERS, Context, Floats, Phase, Placement, Rating
from edge.formats import csv_writer
from edge.formats.csv_streams import write_stream
from edge.formats.recording import About, Mark, Pieces, Streamed
from edge.protocol import TRUST_ITEMS
from edge.signals.track import SHAPES
from export.cores import on_all_cores
from host_tools.sim.body import Body, Trust
from host_tools.sim.conduct import STEP_S, Conduct, tool
from host_tools.sim.task import DIFFICULTIES, simulate

# A harder task arouses the body as this much less trust would, whatever the trust is.
_LOAD = 0.4


def write_cohort(out: Path, people: int, seed: int, pace: float = 1.0, conduct: bool = False) -> None:
    """`pace` scales every duration."""

    def write(number: int) -> None:
        folder = out / f"sim{seed}-{number:03d}"
        folder.mkdir()
        _write_person(folder, (seed, number), pace, conduct)

    on_all_cores(write, range(1, people + 1), "simulating", "people")


def _write_person(folder: Path, seed: tuple[int, int], pace: float, conduct: bool) -> None:
    rng = np.random.default_rng(seed)
    disposition = rng.uniform(2.5, 5.5)
    marks: list[Mark] = []
    bias = rng.normal(0, 0.35)  # how they use the scale
    changes, levels, trusts = [0.0], [7.0], [7.0]
    t = 0.0

    def spend(seconds: float, phase: str, task: str = "", difficulty: str = "") -> None:
        nonlocal t
        marks.append(Phase(t, phase, task, difficulty))
        t = round(t + seconds * pace, 3)

    spend(5, "prep")
    spend(90, "rest")
    for number, difficulty in enumerate(rng.permutation(list(DIFFICULTIES)).tolist(), 1):
        task = simulate(difficulty, disposition, rng)
        built = task.construction
        for step, (block, trust) in enumerate(zip(built.blocks, task.trust, strict=True)):
            changes.append(t)
            trusts.append(trust)
            levels.append(trust - _LOAD * list(DIFFICULTIES).index(difficulty))
            spend(rng.uniform(12, 18), "task", str(number), difficulty)
            fell = built.collapsed and block is built.blocks[-1]
            marks.append(Placement(t - pace, block.layer, round(block.offset, 2), PLACERS[step % 2], fell))
            spend(4, "questionnaire", str(number), difficulty)
            answers = (
                np.clip(
                    np.round(trust + bias + rng.normal(0, 0.3) + rng.normal(0, 0.5, len(TRUST_ITEMS))), 1, 7
                )
                .astype(int)
                .tolist()
            )
            marks.append(
                Rating(t - pace, fmean(answers), items=dict(zip(dict(TRUST_ITEMS), answers, strict=True)))
            )
        spend(60, "post", str(number), difficulty)
        effort = 2.5 + 1.3 * list(DIFFICULTIES).index(difficulty) + rng.normal(0, 0.6)
        marks.append(Rating(t, round(float(np.clip(effort, 1, 7)), 2), "workload"))
        spend(8, "rest")

    body = Body(seed, lambda at: levels[max(0, bisect_right(changes, at) - 1)], artefacts=True)
    csv_writer.write_signal(folder, "ecg", _until(t, body.ecg(SHAPES["ecg"][0])))
    csv_writer.write_signal(folder, "gsr", _until(t, body.gsr(SHAPES["gsr"][0])))
    csv_writer.write_signal(folder, "emg", _until(t, *(body.emg(SHAPES["emg_left"][0], s) for s in (0, 1))))
    csv_writer.write_marks(folder, marks, About(folder.name, "simulated"), has_blocks=True)
    if conduct:
        _write_conduct(folder, seed, t, lambda at: trusts[max(0, bisect_right(changes, at) - 1)], changes[1])


def _write_conduct(folder: Path, seed: tuple[int, int], end: float, trust: Trust, work: float) -> None:
    """The robot keeps to one pace for a while, which has nothing to do with the trust."""
    person, paces = Conduct(seed), np.random.default_rng([*seed, 8]).uniform(0.2, 1, 1 + int(end / 60))
    streams: dict[str, list[Streamed]] = {"face": [], "motion": [], "context": []}
    for step, t in enumerate(np.arange(0, end, STEP_S).round(3).tolist()):
        speed, distance = tool(t, paces[int(t / 60)]) if t >= work else (0.0, 1.4)
        face, pose = person.step(t, trust(t), speed, distance)
        streams["motion"].append(pose)
        streams["face"] += [face] * (step % 2 == 0)
        streams["context"] += [
            Context(t, {"tool_speed": round(1000 * speed), "distance": round(1000 * distance)})
        ] * (step % 5 == 0)
    for kind, events in streams.items():
        write_stream(folder / f"{kind}.csv", kind, events)


def _until(end: float, *channels: Pieces) -> Iterator[Floats]:
    for pieces in zip(*channels, strict=True):
        times = pieces[0][0]
        if times[0] >= end:
            return
        yield np.column_stack([times, *(values for _, values in pieces)])[times < end]

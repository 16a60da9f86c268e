"""cotrust replay"""

import json
import sys
from argparse import Namespace
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from tqdm import tqdm

from edge import bundle
from edge.bundle import Bundle
from edge.errors import UserError
from edge.events import Beat, Placement
from edge.formats.recording import Recording
from edge.link import log
from edge.models import shipped_for
from edge.pipeline import Pipeline
from edge.signals.track import kind_of
from edge.tower.risk import skew
from edge.tower.tracker import Tower
from edge.windows import MEASURE_EVERY
from host_tools.formats.channels import Choices
from host_tools.formats.files import open_recordings

_FIRST_WINDOW = 28  # steps


def run(options: Namespace) -> None:
    # All are opened first, so that a slip in the last name shows at once.
    recordings = open_recordings(options.files, Choices.of(options))
    for recording in recordings:
        folder = options.bundle or _shipped(recording)
        trust = bundle.load("trust", folder) if options.topic == "trust" else None
        lines = (
            trust_lines(recording, trust)
            if trust
            else {"beats": _beat_lines, "tower": _tower_lines}[options.topic](recording)
        )
        # A bar would only garble lines that go to the same terminal.
        for line in tqdm(
            lines, str(recording.path), unit=" lines", delay=2, disable=sys.stdout.isatty() or None
        ):
            sys.stdout.write(line + "\n")


def _shipped(recording: Recording) -> Path | None:
    """The one that it was recorded with, or else the one that knows its inputs."""
    watchful = shipped_for(["face"])
    if not recording.about.bundle:
        return shipped_for(recording.streams)
    return watchful if recording.about.bundle == bundle.load("trust", watchful).digest else None


def trust_lines(recording: Recording, trust: Bundle) -> Iterator[str]:
    if recording.about.bundle not in ("", trust.digest):
        log.warning(
            "%s was recorded with another bundle; --bundle with that one gives its own estimates",
            recording.path,
        )
    used, steps = Counter[str](), 0
    for settings, events, _ in recording.runs():
        pipeline = Pipeline(settings, trust)
        for event in events:
            for estimate in pipeline.feed(event):
                used.update(estimate.sensors)
                steps += 1
                yield estimate.to_json()
    for kind in sorted({kind_of(role) for role in recording.inputs}):
        if 2 * used[kind] < steps - _FIRST_WINDOW:
            log.warning(
                "%s: %s was masked in %.0f%% of steps; "
                "look for gaps, flat stretches, a change of rate or a wrong unit",
                *(recording.path, kind.upper(), 100 - 100 * used[kind] / steps),
            )


def beat_times(recording: Recording) -> Iterator[float]:
    """From the start of the input, and from before the quality gate."""
    if "ecg" in recording.inputs:  # the other signals need not even be read
        recording = replace(recording, inputs={"ecg": recording.inputs["ecg"]})
    for t, window in recording.windows(MEASURE_EVERY, beats_only=True):
        yield from (beat + t - window.t - recording.start for beat in window.beats)


def _beat_lines(recording: Recording) -> Iterator[str]:
    if "ecg" not in recording.inputs and not any(isinstance(mark, Beat) for mark in recording.marks):
        raise UserError(f"{recording.path} holds no ECG or beats; name its channel with --channel ecg=NAME")
    return (json.dumps({"t": round(t, 4)}) for t in beat_times(recording))


def _tower_lines(recording: Recording) -> Iterator[str]:
    """One for each placement, with the construction as it then stands."""
    if not recording.has_blocks:
        raise UserError(
            f"{recording.path} holds no blocks; add blocks.csv, or give pictures to cotrust tower"
        )
    tower = Tower(recording.settings.block_mm)
    for mark in recording.marks:
        tower.feed(mark)
        if isinstance(mark, Placement):
            blocks = [
                {
                    "box": block.box,
                    "layer": block.layer,
                    "skew": round(skew(block.layer, block.offset_mm), 2),
                    "by": block.by,
                }
                for block in tower.placements
                if not block.collapsed
            ]
            risk = [round(value, 2) for value in tower.risk.vector]
            yield json.dumps(
                {"t": round(mark.t - recording.start, 3), "image": None, "blocks": blocks, "risk": risk}
            )

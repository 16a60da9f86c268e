"""cotrust replay"""

import json
import sys
from argparse import Namespace
from collections.abc import Iterator

from tqdm import tqdm

from edge import bundle
from edge.bundle import Bundle
from edge.errors import UserError
from edge.events import Phase, Placement
from edge.formats.recording import Recording
from edge.pipeline import Pipeline
from edge.tower.risk import skew
from edge.tower.tracker import Tower
from host_tools.formats.channels import Choices
from host_tools.formats.files import open_recording


def run(options: Namespace) -> None:
    # All are opened first, so that a slip in the last name shows at once.
    recordings = [open_recording(path, Choices(options.channel, options.unit)) for path in options.files]
    trust = bundle.load("trust", options.bundle) if options.topic == "trust" else None
    for recording in recordings:
        lines = trust_lines(recording, trust) if trust else _tower_lines(recording)
        # A bar would only garble lines that go to the same terminal.
        for line in tqdm(
            lines, str(recording.path), unit=" lines", delay=2, disable=sys.stdout.isatty() or None
        ):
            print(line)


def trust_lines(recording: Recording, trust: Bundle) -> Iterator[str]:
    pipeline = Pipeline(recording.settings, trust)
    for event in recording.events():
        for estimate in pipeline.feed(event):
            yield estimate.to_json()


def _tower_lines(recording: Recording) -> Iterator[str]:
    """One for each placement, with the construction as it then stands."""
    if not recording.has_blocks:
        raise UserError(
            f"{recording.path} holds no blocks; add blocks.csv, or give pictures to cotrust tower"
        )
    tower = Tower(recording.settings.block_mm)
    for mark in recording.marks:
        if isinstance(mark, Phase):
            tower.enter(mark)
        elif isinstance(mark, Placement):
            tower.place(mark)
            blocks = [
                {
                    "box": None,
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

"""cotrust info"""

import json
from argparse import Namespace
from collections import Counter
from dataclasses import asdict
from itertools import zip_longest
from math import isnan
from pathlib import Path

from edge import bundle
from edge.formats.recording import Channel
from host_tools.formats.channels import Choices
from host_tools.formats.files import look_into
from host_tools.scores import describe


def run(options: Namespace) -> None:
    path: Path = options.file
    if (path / bundle.MANIFEST).is_file():
        manifest = bundle.load(None, path).manifest
        print(json.dumps(manifest) if options.json else describe(manifest))
        return

    recording = look_into(path, Choices.of(options))
    used = {channel.name: channel for channel in recording.inputs.values()}
    counts = _samples(recording.channels)
    channels = [_about(each, used.get(each.name), counts[at]) for at, each in enumerate(recording.channels)]
    for kind in sorted(recording.streams.keys() - {"context"}):
        times = [event.t for event in recording.streams[kind]()] or [0.0]
        seconds = round(times[-1] - times[0], 1)
        rate = round((len(times) - 1) / seconds, 1) if seconds else None
        unit = "m" if kind == "motion" else ""
        channels.append(
            {
                "name": kind,
                "kind": kind,
                "rate": rate,
                "unit": unit,
                "samples": len(times),
                "seconds": seconds,
                "used": True,
            }
        )
    marks = Counter(
        f"{getattr(mark, 'kind', '')} {type(mark).__name__.lower()}s".strip() for mark in recording.marks
    )
    about = recording.about
    if options.json:
        print(json.dumps({"channels": channels, **asdict(about), "marks": marks, "notes": recording.notes}))
        return
    print(
        f"{path}: operator {about.operator}, origin {about.origin}"
        + ", pilot" * about.pilot
        + ", aborted" * about.aborted
    )
    width = max([7, *(len(channel.name) for channel in recording.channels)])
    row = f"  {{name:{width}}}  {{kind:6}}  {{rate:>9}}  {{unit:5}}  {{samples:>9}}  {{seconds:>8}}  {{used}}"
    print(
        row.format(
            name="channel",
            kind="kind",
            rate="Hz",
            unit="unit",
            samples="samples",
            seconds="seconds",
            used="used",
        )
    )
    for channel in channels:
        shown = {name: "-" if value in (None, "") else value for name, value in channel.items()}
        print(row.format(**shown | {"used": "yes" if channel["used"] else "no"}))
    if marks:
        print("  " + ", ".join(f"{count} {name}" for name, count in marks.items()))
    for note in recording.notes:
        print(f"  note: {note}")


def _samples(channels: list[Channel]) -> Counter[int]:
    """Of each. A few are read side by side, since a table is then parsed once for them all."""
    counts = Counter({at: channel.count() for at, channel in enumerate(channels) if channel.count})
    unknown = [at for at in range(len(channels)) if at not in counts]
    for first in range(0, len(unknown), 4):
        some = unknown[first : first + 4]
        for pieces in zip_longest(*(channels[at].read() for at in some)):
            counts.update({at: len(piece[0]) for at, piece in zip(some, pieces, strict=True) if piece})
    return counts


def _about(channel: Channel, used: Channel | None, samples: int) -> dict[str, object]:
    return {
        "name": channel.name,
        "kind": (used or channel).kind,
        "rate": None if isnan(channel.rate) else round(channel.rate, 4),
        "unit": channel.unit or (used or channel).unit,
        "samples": samples,
        "seconds": None if isnan(channel.rate) else round(samples / channel.rate, 1),
        "used": used is not None,
    }

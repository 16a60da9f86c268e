"""Writes any recording as MCAP or as a CSV folder, a piece at a time."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import islice
from pathlib import Path

import numpy as np

from edge.disk import create_private, sync
from edge.events import Event, Floats, Tick
from edge.formats import csv_folder, csv_writer
from edge.formats.csv_streams import write_stream
from edge.formats.mcap_reader import Stored
from edge.formats.mcap_writer import RecordingWriter
from edge.formats.recording import Channel, Recording
from edge.link import log
from host_tools.formats.files import from_zero
from host_tools.formats.tap import Tap

Progress = Callable[[float], object]  # takes seconds of signal done


def write_mcap(recording: Recording, path: Path, progress: Progress) -> None:
    # One of our own is copied as it is, estimates and all. That gives a cut file its index back.
    settings, events, _ = next(
        recording.runs() if isinstance(recording, Stored) else Recording.runs(recording)
    )

    def counted() -> Iterator[Event]:
        last = settings.t
        for event in events:
            if isinstance(event, Tick) and event.t > last + 10:
                progress(event.t - last)
                last = event.t
            yield event

    with create_private(path) as file:
        writer = RecordingWriter(file, recording.about, settings)
        writer.write(counted())
        writer.finish()
        sync(file)


def write_folder(recording: Recording, folder: Path, progress: Progress) -> None:
    """Its times count from the start of the input."""
    for kind, columns in csv_folder.SIGNALS.items():
        channels = [recording.inputs.get(role) for role in columns.values()]
        # A sensor that never sent a sample gets no file.
        channels = [channel if channel and next(channel.read(), None) else None for channel in channels]
        if any(channels):
            csv_writer.write_signal(folder, kind, _rows(channels, recording.start, progress))
    for kind, read in recording.streams.items():
        suit = kind == "motion" and any(getattr(pose, "magnitudes", None) for pose in islice(read(), 50))
        write_stream(folder / f"{kind}.csv", kind, read(), recording.start, suit)
    marks = [replace(mark, t=mark.t - recording.start) for mark in recording.marks]
    csv_writer.write_marks(folder, marks, recording.about, recording.has_blocks)


def _rows(channels: list[Channel | None], start: float, progress: Progress) -> Iterator[Floats]:
    """The columns of one file share the times of the fastest. One that is absent is NaN."""
    lead = max(filter(None, channels), key=lambda channel: channel.rate)
    taps = [Tap(c.read(), c.rate, start) if c and c is not lead else None for c in channels]
    for channel in filter(None, channels):
        if abs(channel.rate / lead.rate - 1) > 1e-3:
            log.warning(
                "%s is interpolated to the times of %s; MCAP keeps both rates", channel.name, lead.name
            )
    for times, values in from_zero(lead, start):
        columns = [
            values if channel is lead else tap.at(times) if tap else np.full(len(times), np.nan)
            for channel, tap in zip(channels, taps, strict=True)
        ]
        yield np.column_stack([times, *columns])
        progress(len(times) / lead.rate)

"""A live recording's raw counts as signals, in units and on one clock."""

from collections import Counter
from collections.abc import Iterator
from functools import partial
from itertools import count, islice
from pathlib import Path

import numpy as np

from edge import events as ev
from edge.events import Floats
from edge.formats.mcap_file import stored_events
from edge.formats.recording import Pieces
from edge.signals import units
from edge.signals.clock import DeviceClock

_PIECE_S = 10.0


class DeviceSignals:
    """A device's channels. Those that are read side by side share one pass through the file."""

    def __init__(self, path: Path, source: str) -> None:
        self._pieces = partial(_pieces, path, source)
        self._latest: tuple[int, tuple[Floats, Floats] | None] = -1, None

    def read(self, column: int) -> Pieces:
        own, own_next = self._pieces(), 0
        for number in count():
            if self._latest[0] != number:
                self._latest = number, next(islice(own, number - own_next, None), None)
                own_next = number + 1
            if not (piece := self._latest[1]):
                return
            yield piece[0], piece[1][:, column]


def sample_counts(path: Path) -> Counter[str]:
    """Of each device, in one pass."""
    counts = Counter[str]()
    for event in _events(path, *units.CHANNELS):
        if isinstance(event, ev.Samples):
            counts[event.source] += len(event.rows)
    return counts


def _pieces(path: Path, source: str) -> Pieces:
    """A device's samples in units, on times that follow its clock and never step back."""
    latest, previous, last_counter = -np.inf, None, 0.0
    for stream, clock, runs in _stretches(path, source):
        firsts, counts = np.array([(run.counter, len(run.rows)) for run in runs]).T
        counters = np.repeat(firsts + counts - counts.cumsum(), counts) + np.arange(counts.sum())
        first, last = float(counters[0]), float(counters[-1])
        # Straight from where the stretch before ended, so that a refit of the clock leaves no step.
        joined = stream is previous and first - last_counter < stream.rate
        since = (last_counter, latest) if joined else (first, max(latest, clock.time(first)))
        latest, previous, last_counter = max(since[1], clock.time(last)), stream, last
        values = units.convert(stream, np.concatenate([run.rows for run in runs]))
        yield np.interp(counters, (since[0], last), (since[1], latest)), values


def _stretches(path: Path, source: str) -> Iterator[tuple[ev.Stream, DeviceClock, list[ev.Samples]]]:
    """Some seconds of arrivals at a time, with the clock as fitted at their end."""
    device: tuple[ev.Stream, DeviceClock] | None = None
    runs: list[ev.Samples] = []
    for event in _events(path, source):
        if device and runs and (isinstance(event, ev.Stream) or event.t - runs[0].t > _PIECE_S):
            yield *device, runs
            runs = []
        if isinstance(event, ev.Stream):
            device = event, DeviceClock(event.rate)
        elif device and isinstance(event, ev.Delay):
            device[1].delay = event.seconds
        elif device and isinstance(event, ev.Samples):
            device[1].observe(event.counter + len(event.rows) - 1, event.t)
            runs.append(event)
    if device and runs:
        yield *device, runs


def _events(path: Path, *sources: str) -> Iterator[ev.Stream | ev.Delay | ev.Samples]:
    """From each one's first Stream on. Damage may have taken one, without which samples mean nothing."""
    topics, begun = {"/stream", "/delay", *(f"/{source}" for source in sources)}, set[str]()
    for event in stored_events(path, topics.__contains__):
        assert isinstance(event, ev.Stream | ev.Delay | ev.Samples)
        if isinstance(event, ev.Stream) and event.source in sources:
            begun.add(event.source)
        if event.source in begun:
            yield event

"""An XDF stream's times on the recorder's clock, without their jitter."""

import logging
import re
from dataclasses import dataclass, field
from io import BytesIO
from itertools import pairwise

import numpy as np
import pyxdf

from edge.events import Floats
from edge.formats.recording import Pieces
from host_tools.formats.xdf_chunks import FOOTER, HEADER, LATEST_S, MAGIC, OFFSET, chunk, samples_chunk

# A longer pause than both is a gap. pyxdf would smear one of up to 500 samples over the whole stream.
_BREAK_S, _BREAK_SAMPLES = 1.0, 3
_MARK_S = 5.0  # as often as offsets come, so that a step in them bends no more than this
_BARE = (
    b"<info><name>times</name><channel_count>1</channel_count><nominal_srate>0</nominal_srate>"
    b"<channel_format>int8</channel_format></info>"
)


@dataclass
class _Run:
    """Samples with no pause between them: a few of their times, and the sums for a line through them all."""

    first: int
    start: float
    count: int = 0
    total: float = 0.0
    moment: float = 0.0
    marks: dict[int, float] = field(default_factory=dict)

    def add(self, times: Floats) -> None:
        at = self.count + np.arange(len(times))
        self.total += (times - self.start).sum()
        self.moment += float((times - self.start) @ at)
        self.count += len(times)
        kept = np.diff(times // _MARK_S, prepend=np.inf) != 0
        kept[-1] = True
        self.marks |= dict(zip(at[kept].tolist(), times[kept].tolist(), strict=True))

    def on_line(self, at: int) -> float:
        middle, spread = (self.count - 1) / 2, self.count * (self.count**2 - 1) / 12
        slope = (self.moment - middle * self.total) / (spread or 1)
        return self.start + self.total / self.count + slope * (at - middle)


class Clock:
    def __init__(
        self, pieces: Pieces, rate: float, even: bool, offsets: list[bytes], footers: list[bytes]
    ) -> None:
        """An `even` stream drops no sample, so each run of it lies on a line."""
        runs = _runs(pieces, max(_BREAK_S, _BREAK_SAMPLES / rate if rate > 0 else 0))
        offsets = [
            each
            for each in offsets
            if len(each) == 16 and (np.abs(np.frombuffer(each, "<f8")) < LATEST_S).all()
        ]
        self.count = sum(run.count for run in runs)
        stated = re.search(rb"<sample_count>(\d{1,18})<", b"".join(footers))
        if stated and 0 < int(stated[1]) < self.count and _ends_in_rubbish(offsets):
            self.count, offsets = int(stated[1]), offsets[:-1]
            runs = [run for run in runs if run.first < self.count]
        self._even = even
        self._at = np.array([run.first + at for run in runs for at in run.marks])
        own = np.array([run.on_line(at) if even else t for run in runs for at, t in run.marks.items()])
        self._times = _synced(own, offsets) - (0 if even else own)

    def timed(self, pieces: Pieces) -> Pieces:
        first, last = 0, -np.inf
        for own, values in pieces:
            if count := min(len(own), self.count - first):
                times = np.interp(first + np.arange(count), self._at, self._times)
                times = np.maximum.accumulate((times if self._even else times + own[:count]).clip(last))
                first, last = first + count, times[-1]
                yield times, values[:count]


def _runs(pieces: Pieces, pause: float) -> list[_Run]:
    runs, first, last = list[_Run](), 0, -np.inf
    for times, _ in pieces:
        breaks = ~(np.abs(np.diff(times, prepend=last)) <= pause)
        for start, end in pairwise(sorted({0, *np.flatnonzero(breaks), len(times)})):
            if breaks[start]:
                runs.append(_Run(first + start, times[start]))
            runs[-1].add(times[start:end])
        first, last = first + len(times), times[-1]
    return runs


def _ends_in_rubbish(offsets: list[bytes]) -> bool:
    """A sender that quits first can leave one more offset and sample. pyxdf then obeys the footer."""
    return (
        len(_synced(np.zeros(2), offsets, chunk(FOOTER, 0, b"<info><sample_count>1</sample_count></info>")))
        < 2
    )


def _synced(times: Floats, offsets: list[bytes], footer: bytes = b"") -> Floats:
    """pyxdf knows how to fit the offsets, through outliers and restarts, so it gets a file of just these."""
    logging.getLogger("pyxdf").setLevel(logging.CRITICAL)
    parts = [MAGIC, chunk(HEADER, 0, _BARE), samples_chunk(0, times, np.zeros((len(times), 1), np.int8))]
    parts += [*(chunk(OFFSET, 0, each) for each in offsets), footer]
    (stream,), _ = pyxdf.load_xdf(BytesIO(b"".join(parts)))
    return stream["time_stamps"]

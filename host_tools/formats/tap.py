"""Reads a channel at other times than its own."""

import numpy as np

from edge.events import Floats
from edge.formats.recording import Pieces
from edge.signals.track import MAX_HOLE_S


class Tap:
    """A channel's value at any later and later times. NaN where it has none, and after its end."""

    def __init__(self, pieces: Pieces, rate: float, start: float = 0.0) -> None:
        self._pieces = pieces
        self._start = start
        self._hole = 1.5 / rate + MAX_HOLE_S
        self._times: Floats = np.array([-1e9])
        self._values: Floats = np.array([np.nan])
        self.end = np.inf  # known once it has been reached

    def at(self, times: Floats) -> Floats:
        while self._times[-1] < times[-1] and self.end == np.inf:
            keep = int(self._times.searchsorted(times[0], "right")) - 1
            if (piece := next(self._pieces, None)) is None:
                self.end = float(self._times[-1])
                piece = np.array([1e12]), np.array([np.nan])
            self._times = np.r_[self._times[keep:], piece[0] - self._start]
            self._values = np.r_[self._values[keep:], piece[1]]
        after = self._times.searchsorted(times).clip(1, len(self._times) - 1)
        near = slice(after[0] - 1, after[-1] + 1)
        values = np.interp(times, self._times[near], self._values[near])
        in_hole = (self._times[after] - self._times[after - 1] > self._hole) & (self._times[after] != times)
        return np.where(in_hole, np.nan, values)

"""Finds heartbeats in successive ECG windows, with a tiny int8 network."""

from collections.abc import Callable
from math import copysign, sqrt

import numpy as np

from edge.events import Floats
from edge.runtime import Tensors

RATE = 125.0
LENGTH = 752  # 6 s: in heavy noise it is the rhythm that tells which peaks are beats
CELL = 4  # samples for each of the network's outputs
# A beat is decided once this much has followed it. What comes after tells a beat from a knock.
WAIT_S = 0.7
_REFRACTORY_S = 0.2
_BEFORE, _AFTER = 5, 7  # samples around a cell, among which its beat's summit is
_SLOW = 51  # samples; a moving mean this long is the baseline
# Zeros at 50 and 60 Hz, and close enough to them for a clock that is 1% off.
_MAINS = np.poly(np.exp(2j * np.pi * np.array([50, -50, 60, -60]) / RATE)).real
_MAINS = _MAINS / _MAINS.sum()
_ENDS = np.ones(_SLOW // 2)


def cleaned(ecg: Floats) -> Floats:
    """Without mains, baseline or size, and with its sharpest peaks upward: swapped leads give the same."""
    mirrored = np.concatenate([ecg[2:0:-1], ecg, ecg[-2:-4:-1]], dtype=float)
    smooth = np.correlate(mirrored - mirrored[0], _MAINS)
    sums = np.concatenate([[0], smooth[0] * _ENDS, smooth, smooth[-1] * _ENDS]).cumsum()
    wave = smooth - (sums[_SLOW:] - sums[:-_SLOW]) / _SLOW
    return wave * (copysign(1, (wave * wave) @ wave) / (sqrt(wave @ wave / len(wave)) + 1e-9))


def network_input(wave: Floats) -> Floats:
    # Squashed, so that one large knock leaves int8's range to the beats.
    return np.concatenate([np.zeros(LENGTH - len(wave)), np.arcsinh(wave)], dtype=np.float32)[None]


def peaks(logits: Floats) -> list[int]:
    """The cells that hold a beat."""
    padded = np.concatenate([[-99.0] * 5, logits, [-99.0] * 5])
    return [at for at in np.flatnonzero(logits > 0).tolist() if padded[at : at + 11].argmax() == 5]


class BeatFinder:
    def __init__(self, network: Callable[[Tensors], Tensors]) -> None:
        self._network = network
        self._decided = self._last = -np.inf
        self._past: Floats = np.empty(0)

    def find(self, ecg: Floats, end: float, period: float) -> list[float]:
        """The times of the beats that are new in a window whose last sample was taken at `end`."""
        # What the windows before had, and this one no longer has, goes before it.
        shared = len(ecg) - (end - WAIT_S - self._decided) / period
        older = self._past[: len(self._past) - round(shared)] if shared > 0 else self._past[:0]
        self._past = np.concatenate([older, ecg])[-LENGTH:]
        wave, beats = cleaned(self._past), []
        size = np.abs(wave)
        for cell in peaks(self._network({"ecg": network_input(wave)})["logits"][0]):
            near = max(0, CELL * cell - (LENGTH - len(wave)))
            if end - (len(wave) - 1 - near - _AFTER) * period < self._last + _REFRACTORY_S:
                continue  # most were found in the windows before
            t = end - (len(wave) - 1 - _summit(size, near)) * period
            # Windows overlap a little, so that a beat on the edge is not missed by both.
            if max(self._decided - 0.06, self._last + _REFRACTORY_S) < t <= end - WAIT_S:
                beats.append(t)
                self._last = t
        self._decided = end - WAIT_S
        return beats


def _summit(size: Floats, near: int) -> float:
    """Between samples, since 8 ms would be a third of a resting heart's variability."""
    first = max(1, near - _BEFORE)
    at = first + int(size[first : min(near + _AFTER, len(size) - 1)].argmax())
    before, top, after = size[at - 1 : at + 2].tolist()
    return at + (0.5 * (after - before) / (2 * top - before - after) if top > max(before, after) else 0.0)

"""Turns the newest samples of a signal, at any rate, into a window at the model's rate."""

from math import ceil

import numpy as np

from edge.events import Floats

# Nearer than this, a rate is no further off than a device's own clock, and samples pass untouched.
_SAME_RATE = 0.015
_LOBES = 4


class Resampler:
    """A windowed sinc whose last output falls on the last input, so that it needs no future."""

    def __init__(self, rate_in: float, rate_out: float, length: int) -> None:
        ratio = rate_in / rate_out
        self._untouched = abs(ratio - 1) < _SAME_RATE
        self.needs = length  # input samples for one window
        if self._untouched:
            return
        self.needs = ceil((length - 1) * ratio) + 1
        positions = self.needs - 1 - ratio * np.arange(length)[::-1, None]
        # A slow signal is joined by straight lines: a sinc would ring at each step of its ADC.
        stretch, lobes = max(1.0, ratio), _LOBES if ratio > 0.5 else 1
        reach = ceil(stretch * lobes)
        taps = np.floor(positions).astype(np.intp) + np.arange(1 - reach, reach + 1)
        x = (taps - positions) / stretch
        weights = 1 - abs(x) if lobes == 1 else np.sinc(x) * np.sinc(x / lobes) * (abs(x) < lobes)
        self._weights = weights / weights.sum(1, keepdims=True)
        self._taps = taps.clip(0, self.needs - 1)

    def __call__(self, samples: Floats) -> Floats:
        if self._untouched:
            return samples
        return np.einsum("ij,ij->i", samples[self._taps], self._weights)

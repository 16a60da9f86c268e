"""What the virtual sensors really measured, to hold each window against."""

import numpy as np

from edge.events import Floats
from edge.signals.track import MAX_HOLE_S, SHAPES
from edge.windows import Window

_MV_A_COUNT = 2420 / 6 / (2**23 - 1)
# Arrivals are only as fine as the stepped clock, so a fit that is still young is off by as much.
_CLOCK_S = 0.04
_CLOSE = {"ecg": 2e-5, "emg_left": 1e-4, "emg_right": 1e-4}  # mV: half a count
_GSR_CLOSE = 0.4  # µS: the ADC's noise and wide codes


class Truth:
    def __init__(self) -> None:
        self.checked = 0
        self.wrong: list[tuple[float, str]] = []
        self._taken: dict[str, Floats] = {channel: np.empty((0, 2)) for channel in SHAPES}
        self._fresh: dict[str, list[Floats]] = {channel: [] for channel in SHAPES}

    def add(self, channel: str, times: Floats, values: Floats) -> None:
        self._fresh[channel].append(np.column_stack([times, values]))

    def add_conversions(self, conversions: list[tuple[float, int]]) -> None:
        if conversions:
            self._fresh["ecg"].append(np.array(conversions) * (1e-6, _MV_A_COUNT))
            conversions.clear()

    def check(self, window: Window) -> None:
        for channel, samples in window.signals.items():
            self.checked += 1
            if not self._holds(channel, samples, window.t):
                self.wrong.append((window.t, channel))
        for channel, fresh in self._fresh.items():
            if len(fresh) > 500:
                self._between(channel, window.t - 4, window.t)

    def _holds(self, channel: str, samples: Floats, t: float) -> bool:
        """Whether they were all measured, in that order, within the window's own time."""
        rate, length = SHAPES[channel]
        taken = self._between(channel, t - 1.08 * length / rate - MAX_HOLE_S - _CLOCK_S, t + _CLOCK_S)
        if channel == "gsr":  # it shares its frames with ECG, so only its level needs a check
            return bool(
                taken[:, 1].min() - _GSR_CLOSE
                < samples.min()
                < samples.max()
                < taken[:, 1].max() + _GSR_CLOSE
            )
        close, values = _CLOSE[channel], taken[:, 1]
        recent = taken[:, 0] > t - 1 / rate - MAX_HOLE_S - _CLOCK_S
        ends = np.flatnonzero(recent & (abs(values - samples[-1]) < close)) + 1
        if any(end >= length and abs(values[end - length : end] - samples).max() < close for end in ends):
            return True
        rest = iter(values[: ends.max(initial=0)].tolist())  # it has stepped over a hole
        return all(any(abs(value - sample) < close for value in rest) for sample in samples.tolist())

    def _between(self, channel: str, start: float, end: float) -> Floats:
        taken = np.concatenate([self._taken[channel], *self._fresh[channel]])
        self._taken[channel], self._fresh[channel] = taken[taken[:, 0].searchsorted(start - 0.5) :], []
        return taken[slice(*taken[:, 0].searchsorted([start, end]))]

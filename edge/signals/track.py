"""One source's recent samples, and the windows that can honestly be cut from them."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from edge.events import Floats
from edge.signals.clock import Clock
from edge.signals.resample import Resampler

# Each channel's rate and window length: 3 s of ECG and GSR, 216 ms of EMG.
SHAPES = {
    "ecg": (125.0, 375),
    "gsr": (125.0, 375),
    "emg_left": (272 / 0.216, 272),
    "emg_right": (272 / 0.216, 272),
}
# A window steps over a dropped frame or two, using only real samples. Anything longer masks it.
MAX_HOLE_S = 0.045
_ROUNDING_S = 2e-6  # files give times to the microsecond
# Recorders write a constant for a lead that is off, and Trigno frames of zeros for a sensor out of range.
_STILL_S = {"ecg": 1.5, "emg": 0.011}
_SKIN_US = (0.05, 100.0)


def kind_of(channel: str) -> str:
    return channel.partition("_")[0]


def extremes(samples: Floats) -> tuple[float, float]:
    """The lowest and the highest, or NaN. For so few, this takes a third of the time of min and max."""
    return samples.item(samples.argmin()), samples.item(samples.argmax())


class Track:
    """Channels that are sampled together. Positions are on the source's own counter."""

    def __init__(
        self,
        channels: tuple[str, ...],
        rate: float,
        clock: Clock,
        to_units: Callable[[NDArray[Any]], Floats],
    ) -> None:
        self.clock = clock
        self._channels = channels
        self._period = 1 / rate
        self._to_units = to_units
        self._resample = Resampler(rate, *SHAPES[channels[0]])
        self._positions: Floats = np.empty(0)
        self._values: Floats = np.empty((len(channels), 0))
        # Samples come many times a step, so the arithmetic waits until a window is wanted.
        self._fresh: list[tuple[Floats, NDArray[Any]]] = []
        self._last = -np.inf

    def add(self, positions: Floats, rows: NDArray[Any]) -> None:
        self._fresh.append((positions, rows))
        self._last = positions.item(-1)

    @property
    def next_due(self) -> float:
        """When the first sample that we do not have yet is taken."""
        return self.clock.time(self._last) + self._period

    def cut(self, t: float) -> tuple[dict[str, Floats], float]:
        """The usable windows that end at `t`, and when their last sample was taken."""
        if self._fresh:
            positions, rows = zip(*self._fresh, strict=True)
            self._positions = np.concatenate([self._positions, *positions])
            self._values = np.concatenate([self._values, self._to_units(np.concatenate(rows)).T], 1)
            self._fresh = []
        end = int(self._positions.searchsorted(self.clock.counter(t + _ROUNDING_S), "right"))
        start = end - self._resample.needs
        if start < 0:
            return {}, -np.inf
        span, values = self._positions[start:end], self._values[:, start:end]
        # Steps only move forward. The spare half covers a refit of the clock.
        keep = max(0, start - self._resample.needs // 2)
        self._positions, self._values = self._positions[keep:], self._values[:, keep:]

        newest = self.clock.time(span.item(-1))
        if t - newest > self._period + MAX_HOLE_S or not self._unbroken(span):
            return {}, -np.inf
        return {
            channel: self._resample(samples).astype(np.float32)
            for channel, samples in zip(self._channels, values, strict=True)
            if _alive(channel, samples, self._period)
        }, newest

    def _unbroken(self, span: Floats) -> bool:
        seconds, whole = self.clock.period, (len(span) - 1) * self._period
        return (
            self.clock.plausible
            and abs((span.item(-1) - span.item(0)) * seconds - whole) < 0.06 * whole
            and extremes(span[1:] - span[:-1])[1] * seconds < 1.5 * self._period + MAX_HOLE_S
        )


def _alive(channel: str, samples: Floats, period: float) -> bool:
    low, high = extremes(samples)
    if not 0 < high - low < 1e6:  # false for NaN and infinity as well as for a flat line
        return False
    if channel == "gsr":
        return _SKIN_US[0] < low and high < _SKIN_US[1]
    still = samples[1:] == samples[:-1] if channel == "ecg" else samples == 0
    return bytes([True]) * round(_STILL_S[kind_of(channel)] / period) not in still.tobytes()

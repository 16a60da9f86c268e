"""The last minute of the heart, the skin and the muscles, as a few numbers each. All of it causal."""

from collections import deque
from math import log, nan, sqrt
from statistics import fmean, median

import numpy as np

from edge.events import Floats
from edge.signals import conduct

# Each with a usual size for its change within one person. All but the last of the skin's are logarithms,
# so that a difference from the baseline is a ratio. Those named `now` are what RevIN removes from a window.
WORN = {
    "heart": {"rate_10s": 0.08, "rate_60s": 0.06, "rmssd_60s": 0.3, "sdnn_60s": 0.3, "size_now": 0.3},
    "skin": {
        "level_now": 0.3,
        "size_now": 1.0,
        "tonic_60s": 0.3,
        "phasic_10s": 1.0,
        "phasic_60s": 0.8,
        "responding_60s": 0.15,
    },
    "muscle": {"left_now": 0.6, "right_now": 0.6, "level_10s": 0.4, "level_60s": 0.4},
}
FEATURES = WORN | conduct.FEATURES
NAMES = [f"{group}_{name}" for group, sizes in FEATURES.items() for name in sizes]
SCALES = np.array([size for sizes in FEATURES.values() for size in sizes.values()])
_MINUTE = 60.0
_RESPONSE_US = 0.015  # a rise in one second


class Heart:
    def __init__(self) -> None:
        self.last = -np.inf
        self._recent: deque[float] = deque(maxlen=7)
        # The time, length and change from the one before, of each interval between two normal beats.
        self._normal: deque[tuple[float, float, float]] = deque()

    def add(self, t: float) -> None:
        interval, before, self.last = t - self.last, self.last, t
        if not 0.28 < interval < 2:
            return
        self._recent.append(interval)
        # A missed, false or early beat would swamp the variability.
        if abs(interval / median(self._recent) - 1) < 0.25:
            follows = self._normal and self._normal[-1][0] == before
            self._normal.append((t, interval, interval - self._normal[-1][1] if follows else nan))

    def measure(self, t: float) -> list[float]:
        while self._normal and self._normal[0][0] < t - _MINUTE:
            self._normal.popleft()
        minute = [interval for _, interval, _ in self._normal]
        latest = [interval for at, interval, _ in self._normal if at > t - 10]
        if len(latest) < 2:
            return [nan] * 4
        changes = [change**2 for _, _, change in self._normal if change == change]
        mean, enough = fmean(minute), len(changes) >= 8
        return [
            log(60 / fmean(latest)),
            log(60 / mean),
            log(1e3 * sqrt(fmean(changes)) + 2) if enough else nan,
            log(1e3 * sqrt(fmean([(interval - mean) ** 2 for interval in minute])) + 2) if enough else nan,
        ]


class Skin:
    def __init__(self) -> None:
        self._seconds: deque[tuple[float, float, float]] = deque()  # the time, level and rise of each

    def measure(self, t: float, us: Floats | None) -> list[float]:
        if us is None:
            return [nan] * 6
        before, last = us[-250:].reshape(2, -1).mean(1).tolist()
        seconds = self._seconds
        seconds.append((t, last, max(0.0, last - before)))
        while seconds[0][0] < t - _MINUTE:
            seconds.popleft()
        rises = [rise for _, _, rise in seconds]
        return [
            log(us.mean()),
            log(us.std() + 0.003),
            # Responses only add to the level, so the tonic part is its floor, and the phasic part its rises.
            log(sorted(level for _, level, _ in seconds)[len(seconds) // 5]),
            log(fmean([rise for at, _, rise in seconds if at > t - 10]) + 0.002),
            log(fmean(rises) + 0.002),
            sum(rise > _RESPONSE_US for rise in rises) / len(rises),
        ]

    @property
    def flat(self) -> bool:
        """No living skin holds so still for half a minute. A resistor, or a dry electrode, does."""
        levels = [level for _, level, _ in self._seconds]
        return len(levels) >= 30 and max(levels) - min(levels) < 0.004


class Muscle:
    def __init__(self) -> None:
        self._seconds: deque[tuple[float, float]] = deque()

    def measure(self, t: float, sides: list[Floats | None]) -> list[float]:
        now = [nan if mv is None else log(mv.std() + 1e-4) for mv in sides]
        if not (known := [level for level in now if level == level]):
            return [nan] * 4
        seconds = self._seconds
        seconds.append((t, fmean(known)))
        while seconds[0][0] < t - _MINUTE:
            seconds.popleft()
        return [
            *now,
            fmean([level for at, level in seconds if at > t - 10]),
            fmean([level for _, level in seconds]),
        ]

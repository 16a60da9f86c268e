"""Speed advice, in percent of the programmed speed. It falls at once and rises slowly."""

from collections import deque

import numpy as np

from edge.trust.record import LEVELS
from edge.windows import STEP_S

# For trust levels 1 to 7. Between them it is interpolated, so that a level that flickers makes no jumps.
SPEEDS = (20, 30, 40, 60, 80, 90, 100)
RISE_PER_S = 5.0
# The lowest speed that trust has called for counts for so long. Else robot and person would swing each other.
HOLD_S = 60.0
# The belief lags. What it has fallen by in the last seconds, beyond its usual wavering, counts twice more.
_RECENT_S, _WAVERING, _LEAD = 20.0, 1.35, 2.0


class Advisor:
    def __init__(self, cautious: int, last: int, held: int) -> None:
        self._cautious = cautious
        self._speed = float(min(last, cautious))
        self._t = self._recent = 0.0
        # Until when, and a speed. The lowest is first.
        self._holds = deque([(HOLD_S, held)] if held < 100 else [])

    @property
    def speed(self) -> int:
        return int(self._speed)

    @property
    def held(self) -> int:
        return next((speed for until, speed in self._holds if until >= self._t), 100)

    def unknown(self) -> None:
        self._speed = min(self.speed, self._cautious)

    def step(self, trust: float | None, most: int, may_rise: bool) -> None:
        """Follow the belief's mean up to the level `most`, or with None the cautious value."""
        self._t += STEP_S
        target = (
            self._cautious if trust is None else self._held(min(self._called_for(trust), SPEEDS[most - 1]))
        )
        self._speed = min(target, self._speed + RISE_PER_S * STEP_S if may_rise else self.speed)

    def _called_for(self, trust: float) -> int:
        self._recent += (trust - self._recent) * (STEP_S / _RECENT_S if self._recent else 1)
        return round(np.interp(trust - _LEAD * max(0.0, self._recent - trust - _WAVERING), LEVELS, SPEEDS))

    def _held(self, speed: int) -> int:
        holds = self._holds
        while holds and holds[0][0] < self._t:
            holds.popleft()
        if holds or speed <= self._speed:  # on the first climb the belief is still settling
            while holds and holds[-1][1] >= speed:
                holds.pop()
            holds.append((self._t + HOLD_S, speed))
        return holds[0][1] if holds else speed

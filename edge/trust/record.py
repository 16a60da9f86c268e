"""What successes and failures alone say: how much a person would trust, and how much they should."""

from dataclasses import dataclass
from math import ceil

import numpy as np

from edge.events import Floats
from edge.tower.outcomes import Outcome

LEVELS = np.arange(1.0, 8.0)


@dataclass(frozen=True)
class Response:
    """Fitted by `export.outcomes` to 284 people's ratings (Azevedo-Sa et al., 2021)."""

    gain: float = 0.267  # of the way to 7, at a success
    loss: float = 0.453  # of the way to 1, at a failure
    spread: float = 1.019  # levels
    a: float = 1.120  # the Beta model's start, in successes
    b: float = 1.204
    failure: float = 1.812  # what one failure weighs


_RESPONSE = Response()
# Those people saw three outcomes. Without forgetting, the Beta model would stiffen over a shift.
_KEEP = 0.9
_LEAST_OUTCOMES = 3
_MISFIT = 1.5  # levels


def _transitions(target: float, share: float) -> Floats:
    """From each level, in rows, to each: OPTIMo's normal step."""
    weights = np.exp(
        -0.5 * ((LEVELS - (LEVELS + share * (target - LEVELS))[:, None]) / _RESPONSE.spread) ** 2
    )
    return weights / weights.sum(1, keepdims=True)


_AFTER = {True: _transitions(7, _RESPONSE.gain), False: _transitions(1, _RESPONSE.loss)}


class Record:
    def __init__(self, tally: tuple[float, ...] = ()) -> None:
        self.expected: Floats = np.full(7, 1 / 7)  # over the levels, for a person who saw all this
        self._successes, self._failures, self._count, failing = tally or (0.0,) * 4
        self.failing = bool(failing)  # its last outcome was a failure

    @property
    def tally(self) -> tuple[float, ...]:
        return self._successes, self._failures, self._count, float(self.failing)

    def add(self, outcome: Outcome) -> None:
        self.expected = self.expected @ _AFTER[outcome.success]
        if outcome.robots:
            self._successes = _KEEP * self._successes + outcome.success
            self._failures = _KEEP * self._failures + _RESPONSE.failure * (not outcome.success)
            self._count, self.failing = self._count + 1, not outcome.success

    @property
    def most(self) -> int:
        """The highest level that the robot's own record bears out."""
        return min(7, ceil(self._warranted + 0.5)) if self._count >= _LEAST_OUTCOMES else 7

    @property
    def _warranted(self) -> float:
        a, b = _RESPONSE.a + self._successes, _RESPONSE.b + self._failures
        return 1 + 6 * a / (a + b)

    def fit(self, belief: Floats) -> str:
        """Whether that trust fits the robot's own record, by the Beta model."""
        if self._count < _LEAST_OUTCOMES:
            return "unknown"
        excess = float(belief @ LEVELS) - self._warranted
        return "over-trust" if excess > _MISFIT else "under-trust" if excess < -_MISFIT else "fits"

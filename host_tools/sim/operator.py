"""A simulated operator whose trust answers the robot, for a closed loop. The sizes are invented."""

import numpy as np

from edge.trust.advice import SPEEDS

_RECOVERY_S, _FRIGHT_S = 45.0, 0.5
# Trust wears away under a robot that goes this much faster than they are at ease with.
_EASE, _WEAR_PER_S = 20.0, 0.002


class Operator:
    def __init__(self, rng: np.random.Generator) -> None:
        self.trust = self._usual = rng.uniform(5.3, 6.8)

    def step(self, seconds: float, speed: float, erratic: bool) -> float:
        """`speed` is the robot's, in percent. An `erratic` one frightens them, less so if it is slow."""
        wanted = self._usual - (2.5 + speed / 100) * erratic
        self.trust += (wanted - self.trust) * min(
            1.0, seconds / (_FRIGHT_S if wanted < self.trust else _RECOVERY_S)
        )
        at_ease = float(np.interp(self.trust, range(1, 8), SPEEDS)) + _EASE
        self.trust = max(1.0, self.trust - seconds * _WEAR_PER_S * max(0.0, speed - at_ease))
        return self.trust

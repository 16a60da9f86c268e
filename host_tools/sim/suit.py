"""What an Xsens suit would make of a simulated person: 23 segments, hung on their five joints."""

import numpy as np

from edge.events import Floats
from edge.sources.xsens_protocol import SEGMENTS

# Each segment lies between two joints: head 0, chest 1, pelvis 2, and the left and right hand 3 and 4.
_SPINE = [(2, 1, share) for share in (0, 0.25, 0.5, 0.75, 1)] + [(1, 0, 0.5), (1, 0, 1)]
_ARMS = [(1, hand, share) for hand in (4, 3) for share in (0.1, 0.3, 0.65, 1)]
_MIX = np.zeros((SEGMENTS, 5))
for _row, (_from, _to, _share) in enumerate([*_SPINE, *_ARMS, *[(2, 1, 0.02)] * 8]):
    _MIX[_row, [_from, _to]] = 1 - _share, _share
_DROP = np.r_[np.zeros(15), [0.1, 0.5, 0.85, 0.93] * 2]
_LEVER_M = 0.3


class Suit:
    def __init__(self, rng: np.random.Generator) -> None:
        self._rng = rng
        self._position: Floats | None = None
        self._velocity: Floats = np.zeros((SEGMENTS, 3))

    def read(self, joints: list[float], step_s: float) -> tuple[Floats, Floats]:
        """Positions; and velocity and acceleration, linear and angular, as `pose_of` takes them."""
        position = _MIX @ np.reshape(joints, (5, 3)) - np.outer(_DROP, (0, 0, 1))
        velocity = (position - (position if self._position is None else self._position)) / step_s
        acceleration = (velocity - self._velocity) / step_s
        self._position, self._velocity = position, velocity
        rates = np.stack([velocity, velocity / _LEVER_M, acceleration, acceleration / _LEVER_M], 1)
        return position, rates + self._rng.normal(0, 1, rates.shape) * np.array([0.005, 0.05, 0.1, 1.0])[
            :, None
        ]

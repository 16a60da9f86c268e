"""A simulated person's face and motion.

Low trust shows as a frown, a lean back and hesitation. That link is invented.
People differ at rest by more than trust moves them, and in how much their face or their body gives away.
Everything wanders, and a tool that comes near and fast makes anybody draw back, whatever their trust.
"""

from math import exp, sin, sqrt

import numpy as np

from edge.events import Face, Floats, Pose

STEP_S = 0.1
# For each expression, then distance, lean, reach, and the logarithms of the hands' and the head's pace:
# its usual value, the spread between people, its wandering, and its change from full trust to none.
_USUAL, _BETWEEN, _WANDER, _DISTRUST = np.array(
    [
        (0.24, 0.03, 0.012, -0.04),
        (0.27, 0.03, 0.010, -0.06),
        (0.10, 0.015, 0.008, 0.015),
        (0.02, 0.01, 0.015, 0.0),
        (0.02, 0.02, 0.015, -0.08),
        (0.58, 0.05, 0.025, -0.07),
        (0.0, 0.1, 0.15, 0.0),
        (-0.2, 0.1, 0.08, 0.05),
        (0.9, 0.15, 0.05, 0.25),
        (0.1, 0.08, 0.04, -0.2),
        (0.35, 0.06, 0.06, -0.15),
        (0.0, 0.3, 0.3, -0.9),
        (0.0, 0.3, 0.3, 0.7),
    ]
).T
_FACE = 8
_QUICK_S, _SLOW_S, _REACTION_S = 1.5, 120.0, 0.6


class Conduct:
    def __init__(self, seed: tuple[int, ...]) -> None:
        self._rng = rng = np.random.default_rng([*seed, 7])
        self._usual = rng.normal(_USUAL, _BETWEEN)
        shows = np.repeat(rng.lognormal(0, 0.25, 2), [_FACE, len(_USUAL) - _FACE])
        self._distrust = _DISTRUST * shows * rng.lognormal(0, 0.2, len(_USUAL))
        self._quick, self._slow = np.zeros((2, len(_USUAL)))
        self._felt = self._threat = self._cycle = 0.0
        self._sway: Floats = np.zeros((2, 3))
        self._away_until = 0.0

    def step(
        self, t: float, trust: float, tool_speed: float = 0.0, tool_distance: float = 2.0
    ) -> tuple[Face, Pose]:
        """Once every STEP_S. `trust` is from 1 to 7, and the tool's figures are in metres and seconds."""
        rng = self._rng
        noise = rng.standard_normal((4, len(_USUAL)))
        self._quick += -STEP_S / _QUICK_S * self._quick + sqrt(2 * STEP_S / _QUICK_S) * noise[0]
        self._slow += -STEP_S / _SLOW_S * self._slow + sqrt(2 * STEP_S / _SLOW_S) * noise[1]
        self._felt += STEP_S / _REACTION_S * ((7 - trust) / 6 - self._felt)
        self._threat += STEP_S / _REACTION_S * (tool_speed * max(0.0, 1 - tool_distance) - self._threat)
        now = (
            self._usual
            + self._felt * self._distrust
            + _WANDER * (self._quick + 0.35 * self._slow + 0.2 * noise[2])
        )
        distance, lean, reach, hands, head = now[_FACE:].tolist()
        distance, lean = distance + 0.15 * self._threat, lean - 0.2 * self._threat

        self._cycle += 2.0 * STEP_S * exp(hands)
        self._sway += -0.15 * self._sway + 0.004 * exp(head) * noise[3, :6].reshape(2, 3)
        chest = np.array([distance - 0.4 * lean, 0.0, 1.35]) + self._sway[0]
        swing = 0.12 * sin(self._cycle)
        joints = [
            chest + self._sway[1] + (-0.25 * lean, 0, 0.25),
            chest,
            (distance, 0.0, 0.95),
            (distance - 0.6 * reach, -0.2 + 0.3 * swing, 1.0),
            (distance - reach, 0.2 + swing, 1.05 + 0.5 * swing),
        ]
        if rng.random() < STEP_S / 90:  # they look away
            self._away_until = t + rng.uniform(0.5, 4)
        face = now[:_FACE].round(4).tolist() if t >= self._away_until else []
        return Face(t, t, face), Pose(t, t, np.ravel(joints).round(3).tolist())


def tool(t: float, pace: float) -> tuple[float, float]:
    """Its speed and its distance to the person, in a cycle of coming and going, at a share of full speed."""
    return 0.6 * pace * abs(sin(t * 0.7)), 0.9 + 0.5 * sin(t * 0.35)

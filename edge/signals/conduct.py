"""The last three seconds of the face, of the body's motion and of the robot's, as a few numbers each."""

from collections import deque
from math import inf, log, nan

import numpy as np

from edge.events import CONTEXT_S, EXPRESSIONS, JOINTS, Context, Face, Floats, Pose

# Each with a usual size for its change within one person. The robot's are absolute, in metres and seconds.
FEATURES = {
    "face": dict(zip(EXPRESSIONS, (0.02, 0.02, 0.015, 0.04, 0.03, 0.04, 0.15, 0.1), strict=True))
    | {"head_motion": 0.5},
    "motion": {
        "distance": 0.08,
        "approach": 0.04,
        "lean": 0.06,
        "hand_distance": 0.1,
        "head_speed": 0.4,
        "hand_speed": 0.4,
        "abruptness": 0.4,
    },
    "robot": {"speed": 0.2, "nearness": 0.3},
}
WINDOW_S = 3.0
_SHORTEST_S = 1.9
# One frame at 5 Hz may be late. A hole that is longer breaks the window.
_HOLE_S = 0.45
_HEAD, _CHEST, _PELVIS, _LEFT, _RIGHT = range(len(JOINTS))
_ANGLES = [EXPRESSIONS.index("yaw"), EXPRESSIONS.index("pitch")]
_SPEED_S = 0.2  # speeds are taken over this, whatever the source's rate
_FAR_M = 1.5


class _Recent:
    def __init__(self) -> None:
        self._rows: deque[tuple[float, list[float]]] = deque(maxlen=400)

    def add(self, taken: float, values: list[float]) -> None:
        """With no values, there was nobody to be sure of."""
        rows = self._rows
        if rows and taken - rows[-1][0] > _HOLE_S:
            rows.clear()
        if values and not (rows and taken <= rows[-1][0]):
            rows.append((taken, values))
        while rows and rows[0][0] < taken - WINDOW_S:
            rows.popleft()

    def newest(self, t: float) -> float:
        """When the last was taken, if they make a window at `t`."""
        rows = self._rows
        return (
            rows[-1][0]
            if rows and t - rows[-1][0] < _HOLE_S and rows[-1][0] - rows[0][0] >= _SHORTEST_S
            else -inf
        )

    def arrays(self) -> tuple[Floats, Floats]:
        times, values = zip(*self._rows, strict=True)
        return np.array(times), np.array(values)


class Conduct:
    def __init__(self) -> None:
        self._recent = {"face": _Recent(), "motion": _Recent()}
        self._written: dict[str, tuple[float, int]] = {}

    def add(self, event: Face | Pose | Context) -> None:
        if isinstance(event, Face):
            self._recent["face"].add(event.taken, event.values)
        elif isinstance(event, Pose):
            self._recent["motion"].add(event.taken, event.joints)
        else:
            self._written |= {name: (event.t, value) for name, value in event.values.items()}

    def live(self, t: float) -> dict[str, float]:
        """The inputs that have a window, each with its newest sample's time."""
        return {name: newest for name, recent in self._recent.items() if (newest := recent.newest(t)) > -inf}

    def measure(self, t: float, live: dict[str, float]) -> list[float]:
        face = _face(*self._recent["face"].arrays()) if "face" in live else [nan] * len(FEATURES["face"])
        motion = (
            _motion(*self._recent["motion"].arrays()) if "motion" in live else [nan] * len(FEATURES["motion"])
        )
        speed, distance = (self._said(name, t) / 1000 for name in ("tool_speed", "distance"))
        return [*face, *motion, speed, _FAR_M - min(distance, _FAR_M)]

    def _said(self, name: str, t: float) -> float:
        when, value = self._written.get(name, (-inf, -1))
        return value if value >= 0 and t - when < CONTEXT_S else nan


def _face(times: Floats, values: Floats) -> list[float]:
    return [*values.mean(0).tolist(), log(float(values[:, _ANGLES].std(0).sum()) + 0.01)]


def _motion(times: Floats, values: Floats) -> list[float]:
    """The robot stands at the origin, and z is up."""
    even = np.arange(times[-1], times[0], -_SPEED_S)[::-1]
    at = np.interp(even, times, np.arange(len(times)))
    below, share = (
        np.minimum(at.astype(int), len(times) - 2),
        (at - np.minimum(at.astype(int), len(times) - 2))[:, None],
    )
    joints = (values[below] * (1 - share) + values[below + 1] * share).reshape(len(even), len(JOINTS), 3)
    away = np.hypot(joints[..., 0], joints[..., 1])
    tall = np.maximum(joints[:, _CHEST, 2] - joints[:, _PELVIS, 2], 0.1)
    steps = np.diff(joints, axis=0) / _SPEED_S
    speed = np.sqrt((steps * steps).sum(-1)).mean(0)
    return [
        float(away[:, _CHEST].mean()),
        float((away[0, _CHEST] - away[-1, _CHEST]) / (even[-1] - even[0])),  # towards the robot
        float(np.arctan2(away[:, _PELVIS] - away[:, _CHEST], tall).mean()),  # likewise
        float(away[:, _LEFT:].min(1).mean()),
        log(speed[_HEAD] + 0.01),
        log(speed[_LEFT:].mean() + 0.01),
        log(float(abs(np.diff(steps[:, :_PELVIS], axis=0)).mean()) + 0.005),
    ]

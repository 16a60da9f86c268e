"""The paper's equations: a block's skew S, and the failure risk vector F. All in millimetres."""

from collections import deque

from edge.events import Placement

SLOTS = 10
DISCOUNT = 0.8
UNSTACKED = -1.0
COLLAPSED = -2.0


def skew(layer: int, offset_mm: float) -> float:
    return abs(offset_mm) * layer if layer > 1 else 0.0


class Risk:
    """F for one construction."""

    def __init__(self) -> None:
        self.placed = 0  # blocks that stood
        self._slots: deque[float] = deque(maxlen=SLOTS)

    def add(self, placement: Placement) -> None:
        if placement.collapsed:
            self._slots.append(COLLAPSED)
        else:
            self._slots.append(skew(placement.layer, placement.offset_mm) + DISCOUNT * max(self.latest, 0))
            self.placed += 1

    @property
    def latest(self) -> float:
        return self._slots[-1] if self._slots else UNSTACKED

    @property
    def vector(self) -> list[float]:
        rest = COLLAPSED if self.latest == COLLAPSED else UNSTACKED
        return [*self._slots, *[rest] * (SLOTS - len(self._slots))]

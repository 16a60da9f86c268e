"""Speed advice, in percent of the programmed speed. It falls at once and rises slowly."""

from edge.windows import STEP_S

# For trust levels 1 to 7.
SPEEDS = (20, 30, 40, 60, 80, 90, 100)
RISE_PER_S = 5.0
# After a level has slowed the robot, it counts for so long. Else robot and person would swing each other.
HOLD_S = 30.0


class Advisor:
    def __init__(self, cautious: int, last: int) -> None:
        self._cautious = cautious
        self._speed = float(min(last, cautious))
        self._holds = [0.0] * len(SPEEDS)  # how long each level still counts

    @property
    def speed(self) -> int:
        return int(self._speed)

    def unknown(self) -> None:
        self._speed = min(self.speed, self._cautious)

    def step(self, level7: int | None, whole: bool) -> None:
        """Follow a level, or with None the cautious value. Only with every input `whole` may advice rise."""
        self._holds = [max(0.0, left - STEP_S) for left in self._holds]
        if level7 and (SPEEDS[level7 - 1] < self._speed or self._holds[level7 - 1]):
            self._holds[level7 - 1] = HOLD_S
        held = [speed for speed, left in zip(SPEEDS, self._holds, strict=True) if left]
        target = self._cautious if level7 is None else min([SPEEDS[level7 - 1], *held])
        self._speed = min(target, self._speed + RISE_PER_S * STEP_S if whole else self.speed)

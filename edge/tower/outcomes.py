"""Successes and failures: from the tower's placements, or in a job without one, from the cabinet's counts."""

from typing import NamedTuple

from edge.events import Context, Placement

# A block further off than this share of its width is a miss that anyone can see.
_MISS = 0.2


class Outcome(NamedTuple):
    success: bool
    robots: bool  # it goes on the robot's record; a block that the person steered does not


def of_placement(placement: Placement, block_mm: float) -> Outcome:
    missed = placement.layer > 1 and abs(placement.offset_mm) > _MISS * block_mm
    return Outcome(not (placement.collapsed or missed), placement.by != "person")


class Counts:
    """A rise in failures is a failure. A new step, with no failure in the last, is a success."""

    def __init__(self) -> None:
        self._seen: dict[str, int] = {}
        self._failed = False

    def feed(self, context: Context) -> list[Outcome]:
        before, self._seen = (
            self._seen,
            self._seen | {name: n for name, n in context.values.items() if n >= 0},
        )
        failures = self._seen.get("failures", 0) - before.get("failures", self._seen.get("failures", 0))
        outcomes = [Outcome(False, True)] * min(max(failures, 0), 3)
        self._failed |= bool(outcomes)
        if "step" in before and self._seen["step"] != before["step"]:
            # A cabinet that counts no failures has not said that there were none.
            outcomes += [Outcome(True, True)] * (not self._failed and "failures" in self._seen)
            self._failed = False
        return outcomes

"""One construction's placements and its F, and the experimenter's corrections to them."""

from dataclasses import replace
from typing import Any

from edge.events import Correction, Placement
from edge.tower.risk import COLLAPSED, Risk


class Construction:
    def __init__(self, keep: bool) -> None:
        """With `keep`, earlier constructions stay in `history`, each as it last stood."""
        self.risk = Risk()
        self.placements: list[Placement] = []
        self._earlier: list[Placement] | None = [] if keep else None

    @property
    def history(self) -> list[Placement]:
        return [*(self._earlier or []), *self.placements]

    @property
    def collapsed(self) -> bool:
        return self.risk.latest == COLLAPSED

    def add(self, placement: Placement) -> Placement:
        if self.collapsed or placement.number == 1:  # nothing is built on rubble
            self.end()
        self.risk.add(placement)
        self.placements.append(replace(placement, number=len(self.placements) + 1))
        return self.placements[-1]

    def end(self) -> None:
        if self._earlier is not None:
            self._earlier += self.placements
        self.revise([])

    def resume(self, placements: list[Placement]) -> None:
        """Take back the last `end`."""
        if self._earlier:
            del self._earlier[-len(placements) :]
        self.revise(placements)

    def revise(self, placements: list[Placement]) -> None:
        self.risk, self.placements = Risk(), []
        for placement in placements:
            self.add(replace(placement, number=0))

    def correct(self, correction: Correction) -> None:
        """One that no longer fits, because the camera has moved on meanwhile, changes nothing."""
        placements, at = self.placements.copy(), correction.number - 1
        said: dict[str, Any] = {
            "layer": correction.layer,
            "offset_mm": correction.offset_mm,
            "corrected": True,
        }
        if correction.action in ("add", "collapse") and not self.collapsed:
            placements.append(
                Placement(correction.t, by=correction.by, collapsed=correction.action == "collapse", **said)
            )
        elif correction.action == "remove" and 0 <= at < len(placements):
            del placements[at]
        elif correction.action == "change" and 0 <= at < len(placements):
            placements[at] = replace(placements[at], by=correction.by or placements[at].by, **said)
        self.revise(placements)

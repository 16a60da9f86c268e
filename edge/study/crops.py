"""One picture of each new placement, where the person agreed to a study that keeps them."""

from math import inf

from edge.events import Box
from edge.study.desk import Desk
from edge.tower.tracker import Tower


class Crops:
    def __init__(self) -> None:
        self._last = -inf

    def due(self, tower: Tower, desk: Desk) -> list[Box]:
        """The blocks to take a picture of now, if any."""
        if not tower.placements or tower.placements[-1].t <= self._last:
            return []
        self._last = tower.placements[-1].t
        if not (desk.session and desk.session.flow.plan.crops and desk.recorder) or desk.paused:
            return []
        return [block.sighting.box for block in tower.shown]

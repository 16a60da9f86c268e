"""Follows a construction from picture to picture: placements, a collapse, a cleared table."""

from math import dist

from edge.events import PLACERS, Box, Detections, Phase, Placement
from edge.tower.geometry import Block, centre, survey
from edge.tower.risk import COLLAPSED, Risk
from edge.tower.tasks import Tasks

SETTLE_S = 0.35
# An arm can hide a small tower for a moment, so an empty table has to last.
CLEARED_S = 2.0
# Shares of a block's width: still between two frames, and the same block as before.
_STILL = 0.08
_SAME = 0.5


class Tower:
    def __init__(self, block_mm: float) -> None:
        self.risk = Risk()
        self.placements: list[Placement] = []  # of this construction
        self._block_mm = block_mm
        self._tasks = Tasks()
        self._standing: list[Block] = []
        self._scene: list[Box] = []
        self._still_since = 0.0

    def clear(self) -> None:
        self.risk.clear()
        self.placements = []
        self._standing = []

    def enter(self, phase: Phase) -> None:
        if self._tasks.begins(phase):
            self.clear()

    def place(self, placement: Placement) -> None:
        if self.risk.latest == COLLAPSED:
            self.clear()
        self.risk.add(placement)
        self.placements.append(placement)

    def watch(self, frame: Detections, by: str = "") -> None:
        """Take a frame of video. Only a scene that has stopped moving counts."""
        if len(frame.boxes) != len(self._scene) or not all(
            any(_near(box, old, _STILL) for old in self._scene) for box in frame.boxes
        ):
            self._scene, self._still_since = frame.boxes, frame.taken
        elif frame.taken - self._still_since >= (SETTLE_S if frame.boxes else CLEARED_S):
            self.see(frame.boxes, frame.t, by)

    def see(self, boxes: list[Box], t: float, by: str = "") -> list[Block]:
        """Take a picture of a scene at rest. Returns the blocks in it."""
        blocks = survey(boxes, self._block_mm)
        if not blocks or (len(boxes) == 1 and self.risk.latest == COLLAPSED):
            self.clear()
        if self.risk.latest == COLLAPSED:
            return blocks

        new = [b for b in blocks if not any(_near(b.box, old.box, _SAME) for old in self._standing)]
        gone = [old for old in self._standing if not any(_near(box, old.box, _SAME) for box in boxes)]
        if not gone:
            for block in new:
                self.place(Placement(t, block.layer, block.offset_mm, by or self._whose_turn()))
            self._standing += new
        elif self._fell(gone, boxes):
            layer = max(old.layer for old in self._standing) + 1
            self.place(Placement(t, layer, 0.0, by or self._whose_turn(), collapsed=True))
        return blocks

    def _fell(self, gone: list[Block], boxes: list[Box]) -> bool:
        """Blocks that are only hidden turn up nowhere else. Fallen ones turn up lower down."""
        top = min(gone, key=lambda old: old.box[1])
        strays = [box for box in boxes if not any(_near(box, old.box, _SAME) for old in self._standing)]
        height = top.box[3] - top.box[1]
        return top.layer > 1 and any(box[1] > top.box[1] + height / 2 for box in strays)

    def _whose_turn(self) -> str:
        return PLACERS[len(self.placements) % 2]


def _near(a: Box, b: Box, share: float) -> bool:
    return dist(centre(a), centre(b)) < share * (a[2] - a[0])

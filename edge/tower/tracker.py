"""Follows a construction from picture to picture: placements, a collapse, a cleared table."""

from dataclasses import replace
from math import dist, inf

from edge.events import CONTEXT_S, PLACERS, Box, Context, Detections, Event, Phase, Placement
from edge.tower.geometry import Block, centre, survey
from edge.tower.risk import COLLAPSED, Risk
from edge.tower.tasks import Tasks

SETTLE_S = 0.35
# An arm can hide a small tower for a moment, so an empty table has to last.
CLEARED_S = 2.0
# Shares of a block's width: still between two frames, the same block as before, and the same after a shift.
_STILL = 0.08
_SAME = 0.5
_SHIFTED = 0.2


class Tower:
    def __init__(self, block_mm: float) -> None:
        self.risk = Risk()
        self.placements: list[Placement] = []  # of this construction
        self.in_view: list[Block] = []  # in the last picture of a scene at rest
        self.hidden_since = inf  # since when some of the construction has been out of sight
        self._block_mm = block_mm
        self._tasks = Tasks()
        self._scene: list[Box] = []
        self._still_since = 0.0
        self._who = -inf, -1
        # The last scene with blocks in it, and the construction as it was when all of them vanished.
        self._last_seen: list[Box] = []
        self._vanished: list[Placement] = []

    @property
    def doubtful(self) -> bool:
        """F may be too good: an empty table looks just like one that somebody stands in front of."""
        return bool(self._vanished) or self.hidden_since < inf

    def feed(self, event: Event) -> list[Placement]:
        """Returns the placements that it shows."""
        match event:
            case Detections():
                return self._watch(event)
            case Placement():
                return [self._place(event)]
            case Context() if "who" in event.values:
                self._who = event.t, event.values["who"]
            case Phase() if self._tasks.begins(event):
                self._vanished = self._rebuild([])
        return []

    def see(self, boxes: list[Box], t: float) -> list[Placement]:
        """Take a picture of a scene at rest. Placements come again, from the first, if it revises them."""
        self.in_view = survey(boxes, self._block_mm)
        if not boxes:
            self._vanished = self._vanished or self.placements
            self._rebuild([])
            return []
        revised = []
        if self._vanished and 2 * sum(_among(box, boxes) for box in self._last_seen) > len(self._last_seen):
            revised = self._rebuild([replace(old, t=t) for old in self._vanished])
        self._vanished, self._last_seen = [], boxes
        if self.risk.latest == COLLAPSED:
            if len(boxes) > 1:
                return revised
            self._rebuild([])
        return revised + self._compare(boxes, t)

    def _compare(self, boxes: list[Box], t: float) -> list[Placement]:
        self._follow_shift(boxes)
        known = [old.box for old in self.placements if old.box]
        gone = [old for old in self.placements if old.box and not _among(old.box, boxes)]
        new = [block for block in self.in_view if not _among(block.box, known)]
        revised = []
        if gone and new and not any(old.layer > 1 or _carries(old, known) for old in gone):
            # Those were spares, which have been picked up.
            revised = self._rebuild([replace(old, t=t) for old in self.placements if old not in gone])
        elif gone:
            self.hidden_since = min(self.hidden_since, t)
            # Blocks that are only hidden turn up nowhere else. Fallen ones turn up lower down.
            top = max(gone, key=lambda old: old.layer)
            if (
                top.box
                and top.layer > 1
                and any(box[1] > centre(top.box)[1] and not _among(box, known) for box in boxes)
            ):
                self.hidden_since = inf
                layer = max(old.layer for old in self.placements) + 1
                return [self._place(Placement(t, layer, 0.0, self._placer(t), collapsed=True))]
            return []
        self.hidden_since = inf
        return revised + [
            self._place(Placement(t, b.layer, b.offset_mm, self._placer(t), box=b.box)) for b in new
        ]

    def _follow_shift(self, boxes: list[Box]) -> None:
        """If all of the construction has moved as one, it was the camera that moved."""
        known = [old.box for old in self.placements if old.box]
        if len(known) < max(2, len(self.placements)) or all(_among(box, boxes) for box in known):
            return
        for block in self.in_view:
            dx, dy = (now - then for now, then in zip(centre(block.box), centre(known[0]), strict=True))
            moved = [(x0 + dx, y0 + dy, x1 + dx, y1 + dy) for x0, y0, x1, y1 in known]
            if all(_among(box, boxes, _SHIFTED) for box in moved):
                self.placements = [
                    replace(old, box=box) for old, box in zip(self.placements, moved, strict=True)
                ]
                return

    def _rebuild(self, placements: list[Placement]) -> list[Placement]:
        self.risk, self.placements, self.hidden_since = Risk(), [], inf
        return [self._place(replace(placement, number=0)) for placement in placements]

    def _watch(self, frame: Detections) -> list[Placement]:
        """Take a frame of video. Only a scene that has stopped moving counts."""
        if len(frame.boxes) != len(self._scene) or not all(
            _among(box, self._scene, _STILL) for box in frame.boxes
        ):
            self._scene, self._still_since = frame.boxes, frame.taken
        elif frame.taken - self._still_since >= (SETTLE_S if frame.boxes else CLEARED_S):
            return self.see(frame.boxes, frame.t)
        return []

    def _place(self, placement: Placement) -> Placement:
        if self.risk.latest == COLLAPSED or placement.number == 1:
            self._rebuild([])  # nothing is built on rubble, so that begins a new one too
        self.risk.add(placement)
        self.placements.append(replace(placement, number=len(self.placements) + 1))
        return self.placements[-1]

    def _placer(self, t: float) -> str:
        """As the cabinet says, or else by turns."""
        written, who = self._who
        return PLACERS[who - 1 if who in (1, 2) and t - written < CONTEXT_S else len(self.placements) % 2]


def _among(box: Box, others: list[Box], share: float = _SAME) -> bool:
    return any(dist(centre(box), centre(other)) < share * (box[2] - box[0]) for other in others)


def _carries(block: Placement, others: list[Box]) -> bool:
    assert block.box
    left, top, right, _ = block.box
    return any(centre(other)[1] < top and other[0] < right and other[2] > left for other in others)

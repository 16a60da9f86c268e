"""What the gripper has lately been seen to hold."""

from math import inf

from edge.events import Box, Detections
from edge.tower.geometry import Block, alike, among, centre

# What happens this soon after the gripper was there is the gripper's doing.
RECENT_S = 5.0
# Two views of one block differ in width by less than this share.
SAME_SIZE = 0.17


class Gripper:
    def __init__(self) -> None:
        self._held: list[tuple[float, Box]] = []  # when, and where

    @property
    def last_held(self) -> float:
        return self._held[-1][0] if self._held else -inf

    def see(self, look: Detections, like: list[Box]) -> None:
        """The gap between open fingers can pass for a held block, of another size than those it is `like`."""
        self._held = [(t, box) for t, box in self._held if look.t - t < RECENT_S]
        self._held += [
            (look.t, each.face)
            for each in look.blocks
            if each.state == "held" and all(alike(each.face, box, SAME_SIZE) for box in like)
        ]

    def brought(self, face: Box) -> bool:
        return among(face, [box for _, box in self._held if alike(face, box, SAME_SIZE)])

    def busy(self, look: Detections) -> bool:
        """Whether it holds a block, or has let go of one that is not still yet."""
        return any(each.state != "still" and self.brought(each.face) for each in look.blocks)

    def dropped(self, block: Block, counted: list[Block], since: float, look: Detections) -> bool:
        """Whether it was let go on top of those that are counted, after `since`, and is lower down now."""
        if self.last_held <= since or self.brought(block.face):
            return False
        t, held = self._held[-1]
        left, top, right, bottom = held
        return (
            among((left, bottom, right, 2 * bottom - top), [each.face for each in counted], 1.0)
            and not among(held, [each.face for each in look.blocks if alike(each.face, held, SAME_SIZE)])
            and centre(block.face)[1] > bottom
            and block.sighting.still_s < look.t - t
            and alike(block.face, held, 0.6)
        )

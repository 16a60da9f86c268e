"""Boxes in a picture to a construction: what rests on what, and how far off centre."""

from dataclasses import dataclass
from statistics import fmean, median

from edge.events import Box
from edge.tower.risk import skew

# Shares of a block's size. Less overlap than the first is a neighbour's corner, not a support.
_MIN_OVERLAP = 0.12
_LEVEL = 0.35


@dataclass(frozen=True)
class Block:
    box: Box
    layer: int
    offset_mm: float  # from the centre of its supports

    @property
    def skew(self) -> float:
        return skew(self.layer, self.offset_mm)


def centre(box: Box) -> tuple[float, float]:
    return (box[0] + box[2]) / 2, (box[1] + box[3]) / 2


def survey(boxes: list[Box], block_mm: float) -> list[Block]:
    """The blocks that rest on the table or on each other, from the bottom up and left to right.

    The table is where the tallest stack stands. A block in the air, such as one in the gripper,
    is left out. The scale comes from the blocks' known width.
    """
    if not boxes:
        return []
    width = median(x1 - x0 for x0, _, x1, _ in boxes)
    level = _LEVEL * median(y1 - y0 for _, y0, _, y1 in boxes)

    stacked: list[tuple[Block, float]] = []  # each with the height of the ground under its stack
    for box in sorted(boxes, key=lambda box: -box[3]):
        supports = [
            (below, ground)
            for below, ground in stacked
            if abs(below.box[1] - box[3]) < level
            and min(box[2], below.box[2]) - max(box[0], below.box[0]) > _MIN_OVERLAP * width
        ]
        if supports:
            offset = centre(box)[0] - fmean(centre(below.box)[0] for below, _ in supports)
            below, ground = max(supports, key=lambda support: support[0].layer)
            stacked.append((Block(box, below.layer + 1, offset * block_mm / width), ground))
        else:
            stacked.append((Block(box, 1, 0.0), box[3]))

    _, table = max(stacked, key=lambda item: (item[0].layer, item[1]))
    blocks = [block for block, ground in stacked if abs(ground - table) < 1.5 * level]
    return sorted(blocks, key=lambda block: (block.layer, block.box[0]))

"""Blocks in a picture to constructions: what rests on what, and how far off centre."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from statistics import fmean

from edge.events import Box, Sighting
from edge.tower.risk import skew

# Shares of a block's size. Less overlap than the first is a neighbour's corner, not a support.
_MIN_OVERLAP = 0.12
_LEVEL = 0.4
_SAME = 0.5
# Two blocks further apart than this could not carry a third.
_BESIDE = 2.0


@dataclass(eq=False)
class Block:
    sighting: Sighting
    layer: int = 1
    offset_mm: float = 0.0  # from the centre of its supports
    supports: list["Block"] = field(default_factory=list)

    @property
    def face(self) -> Box:
        return self.sighting.face

    @property
    def skew(self) -> float:
        return skew(self.layer, self.offset_mm)


def centre(box: Box) -> tuple[float, float]:
    return (box[0] + box[2]) / 2, (box[1] + box[3]) / 2


def width(box: Box) -> float:
    return box[2] - box[0]


def among(box: Box, others: Iterable[Box], across: float = _SAME) -> bool:
    """Whether one of the others is in the same place."""
    left, top, right, bottom = box
    x, y, wide, high = left + right, top + bottom, 2 * across * (right - left), 2 * _SAME * (bottom - top)
    return any(abs(a + c - x) < wide and abs(b + d - y) < high for a, b, c, d in others)


def alike(one: Box, other: Box, share: float = 0.25) -> bool:
    return abs(width(one) - width(other)) < share * width(other)


def beside(one: Block, other: Block) -> bool:
    """Both on the table, in one row."""
    return (
        one.layer == other.layer == 1
        and alike(one.face, other.face, 0.2)
        and among(one.face, [other.face], _BESIDE)
    )


def survey(sightings: Iterable[Sighting], block_mm: float, metric: bool = False) -> list[Block]:
    """From the bottom up, and left to right. One that rests on no other is taken to be on the table.

    Unless the faces are `metric`, the scale comes from the blocks' known width, and up from their sides.
    """
    blocks: list[Block] = []
    for sighting in sorted(sightings, key=lambda each: -each.face[3]):
        left, top, right, bottom = face = sighting.face
        block = Block(sighting)
        level = _LEVEL * (bottom - top)
        block.supports = [
            below
            for below in blocks
            if abs(below.sighting.face[1] - bottom) < level
            and min(right, below.face[2]) - max(left, below.face[0]) > _MIN_OVERLAP * (right - left)
            and alike(face, below.face)
            and 0.7 < (bottom - top) / (below.face[3] - below.face[1]) < 1.4
        ]
        if block.supports:
            (x, y), under = centre(face), [centre(below.face) for below in block.supports]
            offset = fmean(x - at_x - (not metric) * sighting.lean * (y - at_y) for at_x, at_y in under)
            scale = 1.0 if metric else block_mm / fmean(width(each.face) for each in (block, *block.supports))
            block.layer, block.offset_mm = 1 + max(below.layer for below in block.supports), offset * scale
        blocks.append(block)
    return sorted(blocks, key=lambda block: (block.layer, block.face[0]))


def group_of(block: Block, blocks: list[Block]) -> list[Block]:
    """All that it is joined to, by resting or by standing in one row."""
    group = [block]
    for member in group:
        group += [
            other
            for other in blocks
            if other not in group
            and (other in member.supports or member in other.supports or beside(member, other))
        ]
    return [each for each in blocks if each in group]


def with_supports(blocks: Iterable[Block]) -> set[Block]:
    found = list(blocks)
    for block in found:
        found += [below for below in block.supports if below not in found]
    return set(found)

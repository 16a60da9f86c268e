"""Where the blocks of a simulated construction land, in millimetres, and whether it falls."""

from dataclasses import dataclass

import numpy as np

BLOCK_MM = 40.0

# Blocks in each layer, from the table up.
SHAPES = {
    "pyramid": (4, 3, 2, 1),
    "bridge": (3, 2, 1, 1, 1, 1, 1),
    "gate": (2, 2, 2, 1, 1, 1, 1),
    "column": (1,) * 10,
}


@dataclass(frozen=True)
class Block:
    x: float
    layer: int
    offset: float = 0.0  # from the centre of its supports
    back: float = 0.0  # these two are for blocks that are no part of the construction
    turn: float = 0.0  # radians, about the vertical


@dataclass(frozen=True)
class Construction:
    blocks: list[Block]  # in the order placed
    collapsed: bool  # the last block brought it down


def build(shape: tuple[int, ...], error_mm: float, rng: np.random.Generator) -> Construction:
    """Place blocks with a normal error of that size, until the shape is done or falls."""
    pitch = BLOCK_MM * rng.uniform(1.08, 1.25)
    blocks: list[Block] = []
    for layer, count in enumerate(shape, 1):
        for place in range(count):
            aim = target(blocks, layer, count, pitch)
            # Where blocks stand side by side there is less room to miss.
            limit = BLOCK_MM * (0.04 if layer == 1 else 0.6 if shape[layer - 2] == 1 else 0.14)
            x = aim + float(np.clip(rng.normal(0, error_mm), -limit, limit))
            if place:
                x = max(x, blocks[-1].x + BLOCK_MM)
            blocks.append(Block(x, layer, x - aim if layer > 1 else 0.0))
            if _topples(blocks):
                return Construction(blocks, collapsed=True)
    return Construction(blocks, collapsed=False)


def target(blocks: list[Block], layer: int, count: int, pitch: float) -> float:
    """Where the next block of a layer of `count` belongs: on the table, on one support, or across two."""
    place = sum(block.layer == layer for block in blocks)
    below = [block.x for block in blocks if block.layer == layer - 1]
    supports = below[place : place + 1 + (len(below) > count)]
    return float(np.mean(supports)) if supports else (place - (count - 1) / 2) * pitch


def _topples(blocks: list[Block]) -> bool:
    for layer in range(1, blocks[-1].layer):
        base = [block.x for block in blocks if block.layer == layer]
        load = np.mean([block.x for block in blocks if block.layer > layer])
        # A real stack goes a little before its centre of mass passes the edge.
        if not min(base) - 0.42 * BLOCK_MM < load < max(base) + 0.42 * BLOCK_MM:
            return True
    return False


def rubble(blocks: list[Block], rng: np.random.Generator) -> list[Block]:
    """What a collapse leaves: the first layer, with the rest scattered beside it."""
    left = [block for block in blocks if block.layer == 1]
    for number in range(len(blocks) - len(left)):
        side = 1 if number % 2 else -1
        x = side * (max(side * other.x for other in left) + BLOCK_MM * rng.uniform(1.3, 1.5))
        left.append(Block(x, 1, back=rng.normal(0, 25), turn=rng.normal(0, 0.4)))
    return left

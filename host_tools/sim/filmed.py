"""Whole tasks on the MuJoCo table, as a camera sees them, with what truly happened."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from PIL import Image

from host_tools.sim.construction import SHAPES, Block, target
from host_tools.sim.physics import AWAY, HALF, Array, Table

FRAME_S = 0.1
_BLOCKS, _SPARES = 10, 3
Frames = Iterator[tuple[float, Image.Image]]


@dataclass(frozen=True)
class Happened:
    collapsed: bool
    let_go: float
    settled: float  # when blocks and fingers had stopped


class Task:
    """The gripper holds each block still before it lets go. Spares lie about, and an arm gets in the way."""

    def __init__(self, seed: object, size: tuple[int, int] = (640, 480)) -> None:
        self.happened: list[Happened] = []
        self._rng = rng = np.random.default_rng(seed)  # type: ignore[arg-type]
        self._shape = list(SHAPES.values())[rng.integers(len(SHAPES))]
        self._table = Table(size, len(self._shape), _BLOCKS + _SPARES, rng)
        self._t = 0.0

    def frames(self) -> Frames:
        table, rng = self._table, self._rng
        side, error_mm, pitch = rng.choice([-1, 1]), rng.uniform(1, 8), 40 * rng.uniform(1.25, 1.4)
        for spare in range(rng.integers(_SPARES + 1)):
            table.put(
                _BLOCKS + spare,
                np.array([side * (0.2 + 0.01 * spare), 0.06 * spare, HALF]),
                rng.normal(0, 0.2),
            )
        try:
            yield from self._wait(0.5)
            blocks: list[Block] = []
            for layer, count in enumerate(self._shape, 1):
                for _ in range(count):
                    # Side by side, the fingers leave little room to miss.
                    limit = 1.5 if layer == 1 or count > 1 else 25 if self._shape[layer - 2] == 1 else 6
                    blocks.append(
                        Block(
                            target(blocks, layer, count, pitch)
                            + np.clip(rng.normal(0, error_mm), -limit, limit),
                            layer,
                        )
                    )
                    yield from self._place(blocks)
                    if self.happened[-1].collapsed:
                        return
                    if rng.random() < 0.2:
                        yield from self._reach(table.place_of(int(rng.integers(len(blocks)))))
        finally:
            table.close()

    def _place(self, blocks: list[Block]) -> Frames:
        table, rng, number = self._table, self._rng, len(blocks) - 1
        at = np.array(
            [blocks[-1].x / 1000, rng.normal(0, 0.0007), (2 * blocks[-1].layer - 1) * HALF + 0.0002]
        )
        yaw = np.radians(rng.normal(0, 1))
        for lift, seconds in ((0.05, FRAME_S), (0.0, rng.uniform(0.4, 1.5))):
            table.put(number, at + (0, 0, lift), yaw)
            table.grip(at + (0, 0, lift), 0.0)
            yield from self._wait(seconds)
        let_go, opening = self._t, 0.008
        table.grip(at, opening)
        yield from self._wait(FRAME_S)
        table.grip(at + (0, 0, rng.uniform(0.06, 0.15)), opening)
        while table.run(FRAME_S) > 0.005 and self._t < let_go + 6:
            yield from self._wait(FRAME_S)
        fell = any(
            table.place_of(each)[2] < (2 * block.layer - 2) * HALF for each, block in enumerate(blocks)
        )
        self.happened.append(Happened(fell, let_go, self._t))
        yield from self._wait(2.5 if fell else 1.2)

    def _reach(self, to: Array) -> Frames:
        """In front of a block, for up to three seconds."""
        for aside, seconds in ((0.15, FRAME_S), (self._rng.normal(0, 0.02), self._rng.uniform(0.2, 3))):
            self._table.reach(to + (aside, -0.1, 0.01))
            yield from self._wait(seconds)
        self._table.reach(AWAY)
        yield from self._wait(0.5)

    def _wait(self, seconds: float) -> Frames:
        for _ in range(round(seconds / FRAME_S)):
            yield self._t, self._table.picture()
            self._t += FRAME_S

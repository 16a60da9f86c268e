"""A room, a light and a set of blocks, drawn by lot and then fixed; and pictures of it, with their truth."""

from dataclasses import dataclass, replace

import numpy as np
from PIL import Image, ImageFilter

from edge.events import Box
from host_tools.sim.construction import BLOCK_MM, Block
from host_tools.sim.picture import room, surfaces
from host_tools.sim.picture.solids import Finish, Light, Solid, paint
from host_tools.sim.picture.view import Array, View, turned


@dataclass(frozen=True)
class Truth:
    box: Box
    face: Box
    seen: float  # the share of it that nothing hides


class Scene:
    def __init__(self, view: View, rng: np.random.Generator, mixed: float = 0.3) -> None:
        """`mixed` is the chance that its blocks differ in colour."""
        self.view = view
        self._rng = rng
        self._room = room.empty_room(view, rng)
        towards = np.array([rng.normal(0, 0.6), rng.normal(-0.6, 0.5), rng.uniform(0.3, 1.2)])
        self._light = Light(towards / np.linalg.norm(towards), rng.uniform(0.35, 0.85))
        self._shadows = rng.uniform(0, 0.65), float(view.block_px * 0.3 * rng.random() ** 2)
        self._dapple = room.dapple(view.size, rng)
        self._blur = rng.uniform(0, 1.1) * (rng.random() < 0.6)
        self._noise = rng.uniform(0, 7) * (rng.random() < 0.8)
        self._finishes = _finishes(self._room.reshape(-1, 3)[::97].mean(0), rng.random() < mixed, rng)

    def confuse(self, at: Array) -> None:
        """Things behind a place, and a shadow over it. From some angle, either looks like one more block."""
        near = self.view.project(at)
        for _ in range(self._rng.integers(1, 3) * (self._rng.random() < 0.45)):
            room.round_thing(self._room, self.view, self._rng, near - (0, self.view.block_px))
        if self._rng.random() < 0.25:
            room.shade(self._dapple, near, self.view.block_px, self._rng)

    def solid(self, number: int, centre: Array, half: Array, axes: Array) -> Solid:
        return Solid(centre, half, self._finishes[number % len(self._finishes)], axes)

    def stacked(self, blocks: list[Block], aspect: float = 1.0, askew: float = 0.0) -> list[Solid]:
        """`aspect` is height over width. `askew` turns them by so many degrees, and sets them mm back."""
        half = np.array([1, 1, aspect]) * BLOCK_MM / 2
        slips = self._rng.normal(0, askew, (len(blocks), 2))
        return [
            self.solid(
                number,
                np.array([block.x, half[1] + block.back + slip, (2 * block.layer - 1) * half[2]]),
                half,
                turned(block.turn + np.radians(twist)),
            )
            for number, (block, (slip, twist)) in enumerate(zip(blocks, slips, strict=True))
        ]

    def draw(
        self, blocks: list[Solid], others: tuple[Solid, ...] = (), hand: Array | None = None
    ) -> tuple[Image.Image, list[Truth]]:
        """One frame. `hand` is a pixel that somebody reaches for."""
        view, solids = self.view, [*blocks, *others]
        canvas, owners = self._room.copy(), np.full(self._room.shape[:2], -1, np.float32)
        room.cast_shadows(canvas, solids, view, self._light, *self._shadows)
        areas = {
            n: paint(canvas, owners, n, solids[n], view, self._light) for n in _far_first(solids, view.eye)
        }
        if hand is not None:
            room.reach_in(canvas, owners, hand, view.block_px, self._rng)
        canvas *= self._dapple
        image = Image.fromarray(canvas.clip(0, 255).astype(np.uint8))
        noise = self._noise * self._rng.standard_normal((*owners.shape, 1), dtype=np.float32)
        pixels = (
            np.asarray(image.filter(ImageFilter.GaussianBlur(self._blur)) if self._blur else image) + noise
        )
        left = np.bincount(owners.astype(np.intp).ravel() + 1, minlength=len(solids) + 1)[1:]
        return Image.fromarray(pixels.clip(0, 255).astype(np.uint8)), [
            Truth(block.box(view), block.face(view), float(left[number] / max(areas[number], 1)))
            for number, block in enumerate(blocks)
        ]


def _far_first(solids: list[Solid], eye: Array) -> list[int]:
    """Of two that a plane parts, the one on the eye's side hides the other."""
    if not solids:
        return []
    low, high = (np.array([pick(solid.corners, 0) for solid in solids]) for pick in (np.min, np.max))
    between = (high[:, None] + low) / 2
    before = high[:, None] <= low + 1e-3  # the first lies wholly below the second, along each axis
    # For each pair and axis: 1 if the first is behind, −1 if it is in front.
    sides = before * np.sign(eye - between)
    sides -= sides.swapaxes(0, 1).copy()
    behind = (sides > 0).any(2) & ~(sides < 0).any(2)
    left, order = np.argsort([-np.linalg.norm(solid.centre - eye) for solid in solids]).tolist(), []
    while left:
        order.append(next((each for each in left if not behind[left, each].any()), left[0]))
        left.remove(order[-1])
    return order


def _finishes(around: surfaces.Pixels, mixed: bool, rng: np.random.Generator) -> list[Finish]:
    """One colour as in the paper, or several. None so near the room's that no one could see it."""
    finishes: list[Finish] = []
    seam = rng.choice(
        [0.0, rng.uniform(0.03, 0.25), rng.uniform(0.2, 0.85), -rng.uniform(0.1, 0.4)],
        p=[0.15, 0.5, 0.25, 0.1],
    )
    edges = float(seam), rng.uniform(0.3, 1.8), rng.uniform(0.1, 0.7) * (rng.random() < 0.45)
    while len(finishes) < (5 if mixed else 1):
        wooden = rng.random() < 0.4
        colour = surfaces.wood(rng) if wooden else surfaces.vivid(rng)
        if np.abs(colour - around).max() > 15:
            grain = rng.uniform(0.01, 0.13) * (rng.random() < (0.8 if wooden else 0.15))
            finishes.append(Finish(colour, *edges, grain, surfaces.grain(rng) if grain else None))
    tints = rng.normal(1, rng.choice([0.0, 0.0, 0.02, 0.06]), 15).tolist()
    picks = [finishes[pick] for pick in rng.integers(len(finishes), size=15)]
    return [replace(pick, colour=pick.colour * tint) for pick, tint in zip(picks, tints, strict=True)]

"""Draws a construction as a camera in front of it would see it, with each block's true box."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw, ImageFilter

from host_tools.sim.construction import BLOCK_MM, Block

Colour = NDArray[np.float64]
Box = tuple[float, float, float, float]


@dataclass(frozen=True)
class View:
    """Where the table is in the picture, in pixels."""

    size: tuple[int, int]
    block_px: float
    centre_x: float
    table_y: float
    aspect: float = 1.0  # a block's height over its width


class Scene:
    """A room, a light and a set of blocks, all drawn by lot and then fixed."""

    def __init__(self, view: View, rng: np.random.Generator) -> None:
        self._view = view
        self._rng = rng
        # Drawn large and shrunk, so that edges fall between pixels.
        self._zoom = max(2, round(1024 / max(view.size)))
        wall = _colour(rng)
        self._room = self._draw_room(wall)
        self._colours = _block_colours(wall, rng)
        self._seam = rng.uniform(0.1, 0.8) if rng.random() < 0.9 else rng.uniform(1.25, 1.5)
        self._seam_width = max(0.5, view.block_px * rng.uniform(0.015, 0.06))
        self._grain = rng.uniform(0, 0.14) * (rng.random() < 0.5)
        self._shading = rng.normal(0, 0.15) * (rng.random() < 0.5)
        self._depth = np.array([rng.uniform(-0.2, 0.2), -rng.uniform(0, 0.25)]) * (rng.random() < 0.3)
        self._blur = rng.uniform(0, 1.0) * (rng.random() < 0.6)
        self._noise = rng.uniform(0, 7) * (rng.random() < 0.8)
        width, height = view.size
        slope = rng.normal(0, 0.15, 2)
        light = rng.uniform(0.75, 1.15) + slope[0] * np.linspace(-0.5, 0.5, width)
        self._light = (light + slope[1] * np.linspace(-0.5, 0.5, height)[:, None])[..., None].astype("f4")

    def draw(self, blocks: list[Block], gripper: bool = False) -> tuple[Image.Image, list[Box]]:
        """One frame, and the box of each block's front face."""
        canvas = self._room.copy()
        pen = ImageDraw.Draw(canvas)
        faces = [self._corners(block) for block in blocks]
        colours = [self._colours[number % len(self._colours)] for number in range(len(blocks))]
        for face, colour in zip(faces, colours, strict=True):
            self._draw_depth(pen, face, colour)
        for number, (face, colour) in enumerate(zip(faces, colours, strict=True)):
            self._draw_face(pen, face, colour, np.random.default_rng(number))
        if gripper and faces:
            self._draw_gripper(pen, faces[-1])
        small = canvas.reduce(self._zoom).filter(ImageFilter.GaussianBlur(self._blur))
        pixels = np.asarray(small) * self._light
        pixels += self._noise * self._rng.standard_normal(pixels.shape, dtype=np.float32)
        # Pillow fills a polygon's last row and column too, hence the one.
        corners = [np.r_[face.min(0), face.max(0) + 1] / self._zoom for face in faces]
        return Image.fromarray(pixels.clip(0, 255).astype(np.uint8)), [tuple(c.tolist()) for c in corners]

    def _corners(self, block: Block) -> NDArray[np.float64]:
        view = self._view
        half = np.array([view.block_px, view.block_px * view.aspect]) / 2
        centre = [
            view.centre_x + block.x / BLOCK_MM * view.block_px,
            view.table_y - (2 * block.layer - 1) * half[1],
        ]
        signs = np.array([(-1, -1), (1, -1), (1, 1), (-1, 1)])
        cos, sin = np.cos(block.tilt), np.sin(block.tilt)
        corners = centre + (signs * half) @ np.array([(cos, sin), (-sin, cos)])
        return np.round(corners * self._zoom) - (signs > 0)

    def _draw_room(self, wall: Colour) -> Image.Image:
        rng, zoom = self._rng, self._zoom
        width, height = (side * zoom for side in self._view.size)
        mottle = rng.normal(0, rng.uniform(0, 25) * (rng.random() < 0.6), (*rng.integers(2, 14, 2), 1))
        room = Image.fromarray((wall + mottle).clip(0, 255).astype(np.uint8))
        room = room.resize((width, height), Image.Resampling.BILINEAR)
        pen = ImageDraw.Draw(room)
        if rng.random() < 0.8:
            horizon = self._view.table_y - self._view.block_px * rng.uniform(0, 2) * (rng.random() < 0.5)
            pen.rectangle((0, round(horizon * zoom), width, 2 * height), fill=_rgb(_colour(rng)))
        for _ in range(rng.integers(0, 14) * (rng.random() < 0.7)):
            x, y = rng.uniform(-0.1, 1, 2) * (width, height)
            short, long = rng.uniform(0.01, 0.2) * width, rng.uniform(2.5, 8)
            w, h = rng.permutation([short, short * long])
            fill = _rgb(wall + rng.uniform(0.2, 1) * (_colour(rng) - wall))
            kind = rng.integers(4)
            if kind == 0:
                pen.rectangle((x, y, x + w, y + h), fill=fill)
            elif kind == 1:
                pen.ellipse((x, y, x + short, y + short * rng.uniform(0.6, 1.6)), fill=fill)
            elif kind == 2:
                pen.polygon(((x, y) + rng.normal(0, short, (3, 2))).ravel().tolist(), fill=fill)
            else:
                ends = (x, y) + rng.normal(0, width / 3, (2, 2))
                pen.line(ends.ravel().tolist(), fill=fill, width=int(rng.integers(1, 4 * zoom)))
        return room

    def _draw_depth(self, pen: ImageDraw.ImageDraw, face: NDArray[np.float64], colour: Colour) -> None:
        if not self._depth.any():
            return
        back = self._depth * self._view.block_px * self._zoom
        for edge, light in ((face[[1, 2] if back[0] > 0 else [0, 3]], 0.65), (face[:2], 1.2)):
            pen.polygon(np.r_[edge, edge[::-1] + back].ravel().tolist(), fill=_rgb(colour * light))

    def _draw_face(
        self, pen: ImageDraw.ImageDraw, face: NDArray[np.float64], colour: Colour, rng: np.random.Generator
    ) -> None:
        pen.polygon(face.ravel().tolist(), fill=_rgb(colour * self._seam))
        inner = face + np.sign(face.mean(0) - face) * round(self._seam_width * self._zoom)
        bands = np.linspace(0, 1, 11)[:, None]
        left, right = inner[0] + bands * (inner[3] - inner[0]), inner[1] + bands * (inner[2] - inner[1])
        for band in range(10):
            light = 1 + self._shading * (band / 9 - 0.5) + self._grain * rng.uniform(-1, 1)
            strip = np.r_[left[band], right[band], right[band + 1], left[band + 1]]
            pen.polygon(strip.tolist(), fill=_rgb(colour * light))

    def _draw_gripper(self, pen: ImageDraw.ImageDraw, face: NDArray[np.float64]) -> None:
        """Open jaws, drawing back from the block that they have just let go."""
        unit = self._view.block_px * self._zoom
        x, tip = face[:, 0].mean(), face[:, 1].min() - unit * self._rng.uniform(0.1, 1.2)
        steel = _rgb(np.full(3, self._rng.uniform(20, 190)))
        for left, right, top, bottom in ((-0.85, -0.65, 1, 0), (0.65, 0.85, 1, 0), (-0.85, 0.85, 1.4, 1)):
            pen.rectangle((x + left * unit, tip - top * unit, x + right * unit, tip - bottom * unit), steel)
        pen.rectangle((x - 0.3 * unit, min(0, tip - 2 * unit), x + 0.3 * unit, tip - 1.4 * unit), steel)


def _colour(rng: np.random.Generator) -> Colour:
    grey = rng.uniform(15, 250)
    return grey + rng.random() * (rng.uniform(0, 255, 3) - grey)


def _block_colours(wall: Colour, rng: np.random.Generator) -> list[Colour]:
    """One colour as in the paper, or one each. None so near the wall's that no one could see it."""
    colours: list[Colour] = []
    count = 1 if rng.random() < 0.65 else 10
    while len(colours) < count:
        wood = np.array([215, 175, 120]) * rng.uniform(0.55, 1.15) + rng.normal(0, 8, 3)
        colour = wood if rng.random() < 0.25 else rng.uniform(20, 255, 3)
        if np.abs(colour - wall).max() > 30:
            colours.append(colour)
    return [colours[number % count] * rng.uniform(0.96, 1.04) for number in range(10)]


def _rgb(colour: Colour) -> tuple[int, ...]:
    return tuple(min(255, max(0, int(part))) for part in colour.tolist())

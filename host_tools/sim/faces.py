"""A drawn face with a given expression, aligned as the face stage would crop it. It is nobody's."""

import numpy as np
from PIL import Image, ImageDraw, ImageFilter

from edge.person.face import CROP
from host_tools.sim.picture import surfaces

_UNIT = 170  # pixels across the eyes, drawn at twice the size


class Likeness:
    def __init__(self, rng: np.random.Generator) -> None:
        self._rng = rng
        self._skin = surfaces.skin(rng).clip(70, 255)
        self._hair, self._wall = self._skin * rng.uniform(0.1, 0.4), surfaces.colour(rng)
        self._half = rng.uniform(120, 145), rng.uniform(160, 185)

    def draw(self, values: list[float]) -> Image.Image:
        brow_height, brow_gap, eyes_open, mouth_open, smile, mouth_width, yaw, pitch = values
        light = self._rng.uniform(0.85, 1.1)

        def rgb(colour: object, shade: float = 1.0) -> tuple[int, ...]:
            return tuple((np.asarray(colour) * shade * light).clip(0, 255).astype(int).tolist())

        pen = ImageDraw.Draw(image := Image.new("RGB", (2 * CROP, 2 * CROP), rgb(self._wall)))
        wide, high = self._half
        pen.ellipse((CROP - wide - 8, CROP - high - 14, CROP + wide + 8, CROP + 40), rgb(self._hair))
        pen.ellipse((CROP - wide, CROP - high + 25, CROP + wide, CROP + high), rgb(self._skin))
        x, y = CROP + 60 * yaw, CROP - 35 + 40 * (pitch + 0.2)
        frown = float(np.clip((0.27 - brow_gap) / 0.07, 0, 1))
        for side in (-1, 1):
            eye, lid, brow = x + side * 0.33 * _UNIT, max(2, eyes_open * _UNIT / 2), y - brow_height * _UNIT
            pen.ellipse((eye - 28, y - lid, eye + 28, y + lid), rgb((235, 235, 235)))
            pen.circle((eye, y), min(9, lid + 1), rgb(self._hair))
            inner = x + side * brow_gap * _UNIT / 2
            pen.line((inner, brow + 16 * frown, eye + side * 32, brow), rgb(self._hair), 9)
            # The furrows of a frown, and the folds of a smile.
            for at in (6, 17):
                pen.line(
                    (x + side * at, brow - 45, x + side * at, brow + 8), rgb(self._skin, 1 - 0.7 * frown), 4
                )
            fold = rgb(self._skin, 1 - float(np.clip(10 * smile, 0, 0.6)))
            pen.line((x + side * 26, y + 62, x + side * 68, y + 112), fold, 4)
        pen.line((x, y + 15, x - 10, y + 68, x + 8, y + 70), rgb(self._skin, 0.7), 4)
        across = np.linspace(-1, 1, 11)
        lip = np.column_stack([x + across * mouth_width * _UNIT / 2, y + 118 - 3 * smile * _UNIT * across**2])
        gap = np.outer(1 - across**2, (0, _UNIT * (max(0, mouth_open) + 3 * max(0, smile)) + 1))
        pen.polygon(np.r_[lip, (lip + gap)[::-1]].ravel().tolist(), rgb((245, 245, 240)))
        for edge in (lip, lip + gap):
            pen.line(edge.ravel().tolist(), rgb(self._skin * (0.8, 0.4, 0.45)), 6)
        return image.reduce(2).filter(ImageFilter.GaussianBlur(self._rng.uniform(0, 0.7)))

"""A camera's calibration: from its pixels to millimetres on the plane of the construction's front."""

import json
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from edge.errors import UserError
from edge.events import Floats

FORMAT = 1
FILE = "camera.json"  # in the state folder


@dataclass(frozen=True)
class Lens:
    aspect: float  # of the pictures that it is for; their size does not matter
    k1: float  # radial distortion, by the division model
    homography: list[list[float]]

    def fits(self, size: tuple[int, int]) -> bool:
        return abs(size[0] / size[1] / self.aspect - 1) < 0.01

    def to_mm(self, pixels: Floats, size: tuple[int, int]) -> Floats:
        """x to the right and y down, like the pixels."""
        matrix = np.array(self.homography)
        mapped = straightened(pixels, size, self.k1) @ matrix[:, :2].T + matrix[:, 2]
        return mapped[..., :2] / mapped[..., 2:]


def straightened(pixels: Floats, size: tuple[int, int], k1: float) -> Floats:
    """From the picture's middle, in half widths, and without the lens's distortion."""
    points = (pixels - np.array(size) / 2) / (size[0] / 2)
    return points / (1 + k1 * (points * points).sum(-1, keepdims=True))


def read_lens(path: Path) -> Lens:
    try:
        saved = json.loads(path.read_bytes())
        if saved["format"] != FORMAT:
            raise UserError(f"{path} is a calibration of another format; upgrade cotrust")
        return Lens(
            float(saved["aspect"]),
            float(saved["k1"]),
            np.reshape(saved["homography"], (3, 3)).astype(float).tolist(),
        )
    except (ValueError, KeyError, TypeError):
        raise UserError(f"{path} is damaged; run cotrust calibrate camera again, or delete it") from None

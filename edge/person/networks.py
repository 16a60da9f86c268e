"""The pretrained networks, which are Google's and are fetched apart, and the crops that they look at."""

import hashlib
from dataclasses import dataclass
from math import cos, sin
from pathlib import Path

import numpy as np
from PIL import Image

from edge.errors import UserError
from edge.events import Floats
from edge.person.pruning import pruned
from edge.runtime import Model

WHEEL = "mediapipe==0.10.21"
FINDER, MESH, POSE = (
    "face_detection_full_range_sparse.tflite",
    "face_landmark.tflite",
    "pose_landmark_full.tflite",
)
SHA256 = {
    FINDER: "2c3728e6da56f21e21a320433396fb06d40d9088f2247c05e5635a688d45dfe1",
    MESH: "1055cb9d4a9ca8b8c688902a3a5194311138ba256bcc94e336d8373a5f30c814",
    POSE: "e9a5c5cb17f736fafd4c2ec1da3b3d331d6edbe8a0d32395855aeb2cdfd64b9f",
}
# The pose model's other two outputs, a silhouette and a heatmap, would take half of its time.
_JOINTS_ONLY = (0, 1, 4)


def checked(folder: Path, name: str) -> Path:
    """Our decoding is for these very files."""
    path = folder / name
    if path.is_file():
        with path.open("rb") as file:
            if hashlib.file_digest(file, "sha256").hexdigest() == SHA256[name]:
                return path
    raise UserError(
        f"{path} is missing or damaged; run cotrust fetch, and for a Pi cotrust push with that folder"
    )


def load(folder: Path, name: str) -> Model:
    path = checked(folder, name)
    return Model(pruned(path.read_bytes(), _JOINTS_ONLY) if name == POSE else path)


@dataclass(frozen=True)
class Square:
    """Part of a picture, turned clockwise by `angle`."""

    x: float
    y: float
    span: float
    angle: float = 0.0

    def crop(self, image: Image.Image, side: int, black: bool = False) -> Image.Image:
        """Where it overhangs, the picture's edge is repeated, as MediaPipe does; or it is `black`."""
        if (shrink := int(self.span / side)) > 1:
            smaller = Square(self.x / shrink, self.y / shrink, self.span / shrink, self.angle)
            return smaller.crop(image.reduce(shrink), side, black)
        corners = self.to_picture(np.array([(0, 0), (1, 0), (0, 1), (1, 1)]))
        beyond = np.ceil([-corners.min(0), corners.max(0) - image.size]).clip(0, 4 * side).astype(int)
        if beyond.any() and not black:
            colours = np.asarray(image)[..., :3]  # a fourth byte would be taken for alpha
            image = Image.fromarray(np.pad(colours, [*beyond.T[::-1], (0, 0)], "edge"))
            corners += beyond[0]
        matrix = np.column_stack([*(corners[1:3] - corners[0]) / side, corners[0]]).ravel().tolist()
        square = image.transform((side, side), Image.Transform.AFFINE, matrix, Image.Resampling.BILINEAR)
        return square.convert("RGB")  # a Pi camera's frame is RGBX, and is not copied whole

    def to_picture(self, shares: Floats) -> Floats:
        c, s = cos(self.angle), sin(self.angle)
        return (shares - 0.5) * self.span @ np.array([(c, s), (-s, c)]) + (self.x, self.y)


def pixels(image: Image.Image, low: float = 0.0) -> dict[str, Floats]:
    """As each of them takes its picture: from `low` to 1."""
    return {"input_1": np.asarray(image)[None] * np.float32((1 - low) / 255) + np.float32(low)}

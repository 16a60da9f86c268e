"""Finds faces with BlazeFace, aligns one, and measures its expression on MediaPipe's face mesh."""

from math import atan2

import numpy as np
from PIL import Image

from edge.events import Floats
from edge.person.networks import Square, pixels
from edge.runtime import Model
from edge.tower.detector import iou

CROP = 200
_SIDE, _GRID = 192, 48
_SURE = 0.4  # a logit: 60%
_MARGIN = 1.5
# Points of the mesh, each a pair of the person's right and left.
_EYE_OUT, _LID_UP, _LID_LOW, _BROW, _BROW_IN, _CORNER = (
    [33, 263],
    [159, 386],
    [145, 374],
    [105, 334],
    [55, 285],
    [61, 291],
)
_LIPS, _NOSE_ROOT, _UNDER_NOSE = [13, 14], 168, 2


def find_faces(finder: Model, image: Image.Image) -> list[Square]:
    """Each upright, with its eyes level, and with room around it. The surest is first."""
    whole = Square(image.width / 2, image.height / 2, max(image.size))
    out = finder(pixels(whole.crop(image, _SIDE, black=True), -1))
    logits = out["Identity_1"].ravel()
    cells = np.flatnonzero(logits > _SURE)
    cells = cells[np.argsort(-logits[cells])]
    raw = out["Identity"][0, cells].reshape(-1, 8, 2) / _SIDE  # the middle, the size, and six points
    points = raw + (np.column_stack([cells % _GRID, cells // _GRID]) + 0.5)[:, None] / _GRID
    boxes = np.hstack([points[:, 0] - raw[:, 1] / 2, points[:, 0] + raw[:, 1] / 2])
    faces, free = [], np.ones(len(cells), bool)
    for at, same in enumerate(iou(boxes, boxes) > 0.3):
        if free[at] and same[at]:
            middle, _, right_eye, left_eye = whole.to_picture(points[same].mean(0)[:4])
            span = _MARGIN * whole.span * float(raw[same, 1].mean(0).max())
            dx, dy = left_eye - right_eye
            faces.append(Square(float(middle[0]), float(middle[1]), span, atan2(dy, dx)))
            free &= ~same
    return faces


def expression(mesh: Model, image: Image.Image, face: Square) -> list[float]:
    """The values of EXPRESSIONS, or none if the mesh finds no face there."""
    out = mesh(pixels(face.crop(image, _SIDE)))
    return measured(out["conv2d_21"].reshape(-1, 3)) if out["conv2d_31"].item() > 0 else []


def measured(points: Floats) -> list[float]:
    """In the head's own frame and in widths across the eyes, so that turning or nearing changes none."""
    across = np.diff(points[_EYE_OUT], axis=0)[0]
    unit, down = float(np.linalg.norm(across)), points[_UNDER_NOSE] - points[_NOSE_ROOT]
    across = across / unit
    down = down - across * (down @ across)
    down = down / np.linalg.norm(down)
    x, y = points @ across / unit, points @ down / unit
    values = (
        y[_EYE_OUT].mean() - y[_BROW].mean(),
        np.diff(x[_BROW_IN])[0],
        y[_LID_LOW].mean() - y[_LID_UP].mean(),
        np.diff(y[_LIPS])[0],
        y[_LIPS].mean() - y[_CORNER].mean(),
        np.diff(x[_CORNER])[0],
        np.arcsin(across[2]),
        np.arcsin(down[2]),
    )
    return [round(float(value), 4) for value in values]

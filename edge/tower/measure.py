"""One picture to its blocks, each measured as well as the picture allows."""

from collections.abc import Sequence

import numpy as np
from PIL import Image

from edge.events import Box, Floats, Sighting
from edge.runtime import Model
from edge.tower.detector import BOX, FACE, HELD, Interest, detect, without_strays
from edge.tower.edges import sides
from edge.tower.lens import Lens

_HELD = 0.3
_CLEAR = 15.0  # an edge of so many grey levels counts in full
_LEAN_DOUBT = 0.012
_SIDE_SHOWS = 0.04  # of a block's width
# A block's depth over the camera's distance, as a rule; and how firmly that is held to.
_TOP_SLOPE, _PRIOR = 0.04, 100.0


def measure(
    model: Model,
    image: Image.Image,
    lens: Lens | None = None,
    interest: Interest | None = None,
    known: Sequence[Box] = (),
) -> list[Sighting]:
    found = without_strays(detect(model, image, interest=interest, known=known), known)
    if not len(found):
        return []
    # A side of the face and the outline beside it often blur into one. Each is misled in its own way.
    faces = found[:, FACE]
    guesses = np.concatenate([faces, np.column_stack([found[:, 0], faces[:, 1], found[:, 2], faces[:, 3]])])
    x, leans, contrast = sides(image, guesses)
    clear = np.minimum(contrast / _CLEAR, 1) ** 2
    of_face, of_outline = (0.5 * clear * (x - guesses[:, [0, 2]]) + guesses[:, [0, 2]]).reshape(2, -1, 2)
    shift = _middles(found, 0.3 * of_face + 0.7 * of_outline)
    width, count = faces[:, 2] - faces[:, 0], len(found)
    faces = np.column_stack([shift - width / 2, faces[:, 1], shift + width / 2, faces[:, 3]])
    lean = _upright(x[:count] / width.mean(), leans[:count], clear[:count])
    if lens:
        faces, lean = _in_mm(faces, lean, lens, image.size)
    rows = np.column_stack([_outlines(found), faces]).round(2).tolist()
    return [
        Sighting(tuple(row[:4]), tuple(row[4:]), round(slope, 4), "held" if held > _HELD else "still")
        for row, slope, held in zip(rows, lean.tolist(), found[:, HELD].tolist(), strict=True)
    ]


def _middles(found: Floats, edges: Floats) -> Floats:
    """Of a stack that shows one of its sides, the other edge is the surer. Its blocks are all as wide."""
    left, right = found[:, FACE].T[::2]
    width, measured = right - left, edges[:, 1] - edges[:, 0]
    stack = (abs(width - width[:, None]) < 0.15 * width[:, None]) & (
        abs(left - left[:, None]) < 1.5 * width[:, None]
    )
    mean = stack / stack.sum(1, keepdims=True)
    left_shows = np.tanh(mean @ ((left - found[:, 0]) - (found[:, 2] - right)) / (_SIDE_SHOWS * width))
    return edges.mean(1) + left_shows * (measured - mean @ measured) / 4


def _outlines(found: Floats) -> Floats:
    """The boxes, with each stacked block's top worked out from those whose tops show.

    How much of its top a block shows grows evenly with how far below the camera it is.
    """
    boxes, (left, top, right, bottom) = found[:, BOX].copy(), found[:, FACE].T
    width = right - left
    overlap = (np.minimum(right, right[:, None]) - np.maximum(left, left[:, None])).clip(0)
    overlap *= abs(bottom - top[:, None]) < 0.25 * (bottom - top)  # of the column's block, on the row's
    if (stacked := overlap.any(0) | overlap.any(1)).any():
        weights = (1 + 10 * (1 - overlap.sum(1) / width).clip(0)) * stacked
        weights /= weights.sum()
        rise, down = top - boxes[:, 1], top - weights @ top
        usual, prior = weights @ rise, _PRIOR * (weights @ width) ** 2 / stacked.sum()
        slope = (weights @ (down * (rise - usual)) + prior * _TOP_SLOPE) / (weights @ down**2 + prior)
        boxes[stacked, 1] = (top - np.maximum(usual + slope * down, 0))[stacked]
        wider = (
            0.35 * stacked * ((boxes[stacked, 2] - boxes[stacked, 0]).mean() - (boxes[:, 2] - boxes[:, 0]))
        )
        boxes[:, [0, 2]] += wider.clip(-0.04 * width, 0.04 * width)[:, None] * (-1, 1)
    return boxes


def _upright(x: Floats, leans: Floats, weights: Floats) -> Floats:
    """Which way is up at each block, from all of their sides.

    A camera that is rolled by a degree would put 0.7 mm on every offset, and one that looks down makes
    uprights converge. So the lean is a straight line in x, fitted against outliers.
    """
    x, leans, weights = (x - x.mean()).ravel(), leans.ravel(), weights.ravel()
    fitted: Floats = np.full(len(x), np.sort(leans)[len(x) // 2])
    for _ in range(3):
        w = weights / (1 + ((leans - fitted) / _LEAN_DOUBT) ** 2)
        a, b, c, p, q = w.sum() + 0.05, w @ x, w @ (x * x) + 0.7, w @ leans, w @ (x * leans)
        fitted = (c * p - b * q + (a * q - b * p) * x) / (a * c - b * b)
    return fitted.reshape(-1, 2).mean(1)


def _in_mm(faces: Floats, lean: Floats, lens: Lens, size: tuple[int, int]) -> tuple[Floats, Floats]:
    middle, half = (faces[:, :2] + faces[:, 2:]) / 2, (faces[:, 2:] - faces[:, :2]) / 2
    across, down = half * (1, 0), np.column_stack([lean, np.ones(len(lean))]) * half[:, 1:]
    left, right, top, bottom = lens.to_mm(middle + np.array([-across, across, -down, down]), size)
    return np.column_stack([left[:, 0], top[:, 1], right[:, 0], bottom[:, 1]]), np.divide(*(bottom - top).T)

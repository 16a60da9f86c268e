"""Sub-pixel sides of each block, from the picture itself. The network's are good to a millimetre."""

import numpy as np
from PIL import Image

from edge.events import Floats

# A block is measured at about this size, or its own if that is smaller.
_BLOCK_PX = 48
_ROWS = np.linspace(0.18, 0.82, 16)  # of the face's height, clear of its corners
_COLUMNS = np.arange(-7, 8)
# How far off the network is, as a share of the block's width.
_DOUBT = 0.03


def sides(image: Image.Image, guesses: Floats) -> tuple[Floats, Floats, Floats]:
    """For the left and right side of each box: where it is, how it leans (x for each y), and its contrast."""
    width = float(np.median(guesses[:, 2] - guesses[:, 0]))
    shrink = max(1, round(width / _BLOCK_PX))
    low = np.maximum(guesses[:, :2].min(0) - 9 * shrink, 0).astype(int)
    high = np.clip(guesses[:, 2:].max(0) + 9 * shrink, low + 1, None).astype(int)
    area = image.crop((*low.tolist(), *np.maximum(np.minimum(high, image.size), low + 1).tolist()))
    pixels = np.asarray(area.reduce(shrink) if shrink > 1 else area)
    x0, y0, x1, y1 = ((guesses - np.tile(low, 2)) / shrink).T

    near = np.column_stack([x0, x1])
    rows = (y0[:, None] + _ROWS * (y1 - y0)[:, None]).astype(int).clip(0, len(pixels) - 1)
    columns = (np.rint(near).astype(int)[..., None] + _COLUMNS).clip(0, pixels.shape[1] - 1)
    # Block, side, upper or lower half, column, colour.
    strips = pixels.reshape(-1, 3).take(rows[:, None, :, None] * pixels.shape[1] + columns[:, :, None], 0)
    halves = strips.reshape(len(near), 2, 2, -1, len(_COLUMNS), 3).sum(3, dtype=np.float32) / (
        len(_ROWS) // 2
    )
    steps = halves[..., 1:, :] - halves[..., :-1, :]
    steps = np.sqrt((steps * steps).sum(-1))
    places = np.rint(near)[..., None] + _COLUMNS[1:]  # of the boundary between two pixels

    likely = np.exp(-0.5 * ((places - near[..., None]) / max(1.0, _DOUBT * width / shrink)) ** 2)
    peak = (steps.sum(2) * likely).argmax(-1)[..., None]
    around = steps * (abs(np.arange(len(_COLUMNS) - 1) - peak) <= 2)[:, :, None]
    weights = around * around + 1e-6
    found = (weights * places[:, :, None]).sum(-1) / weights.sum(-1)
    rise = (rows[:, len(_ROWS) // 2 :].mean(1) - rows[:, : len(_ROWS) // 2].mean(1))[:, None]
    return (
        found.mean(-1) * shrink + low[0],
        (found[..., 1] - found[..., 0]) / np.maximum(rise, 1),
        around.max(-1).min(-1),
    )

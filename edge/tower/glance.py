"""What a small copy of each frame tells by itself: its faults, what has moved, and what has gone."""

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from edge.events import Box

Small = NDArray[np.int16]
Kept = NDArray[np.uint8]  # a small copy in half the room, for those that are remembered by the dozen
WIDTH = 160
_DARK = 24  # of 255
_CHANGE = 14
_FLAT = 8
_SHARP = 0.3
BLANK = "the picture is blank; uncover the lens, or point it at the table"


def small(image: Image.Image) -> Small:
    """Colour by height by width. Each of its pixels is the mean of four, which is enough against noise."""
    size = 2 * WIDTH, 2 * max(1, round(WIDTH * image.height / image.width))
    pixels = np.asarray(image.resize(size, Image.Resampling.NEAREST).reduce(2))
    return pixels.transpose(2, 0, 1)[:3].astype(np.int16, order="C")


def changed(now: Small, before: Small, faintly: bool = False) -> NDArray[np.bool_]:
    """Noise changes single pixels, and a thing changes neighbours."""
    differs = abs(now - before).max(0) > (_CHANGE // 2 if faintly else _CHANGE)
    differs[1:] &= differs[:-1].copy()
    return differs


def fault(image: Image.Image, picture: Small) -> str:
    """Why nothing can be measured in it, if that is so."""
    if np.count_nonzero(picture > _DARK) < 20:
        return "the picture is black; uncover the lens, or light the table"
    if np.ptp(picture[:, 1:] + picture[:, :-1], axis=(1, 2)).max() < 4 * _FLAT:
        return BLANK
    colour = image.getchannel(int(picture[:, ::4, ::4].std((1, 2)).argmax()))
    fine = colour.reduce(max(1, round(max(image.size) / (2 * WIDTH))))
    # In the finer copy, noise can pass for the edges of a picture that has lost all of its own.
    if _soft(fine, 100) or _soft(fine.reduce(4), 25):
        return "the picture is blurred; focus the lens, or clean it"
    return ""


def _soft(grey: Image.Image, edges: int) -> bool:
    """Across a sharp edge, one pixel's step is most of five pixels'."""
    pixels = np.asarray(grey, np.float32)
    both = pixels[::2], pixels.T[::2]
    wide = np.concatenate([(lines[:, 5:] - lines[:, :-5]).ravel() for lines in both])
    narrow = np.concatenate([(lines[:, 3:-2] - lines[:, 2:-3]).ravel() for lines in both])
    if len(wide) <= edges:
        return False
    strongest = np.argpartition(wide * narrow, -edges)[-edges:]
    return bool(narrow[strongest] @ wide[strongest] < _SHARP * wide[strongest] @ wide[strongest])


def bumped(now: Small, before: Small) -> bool:
    """Whether all of the picture has moved as one."""
    one, other = now.sum(0).astype(np.float32), before.sum(0).astype(np.float32)
    taper = np.outer(np.hanning(one.shape[0]), np.hanning(one.shape[1]))
    cross = np.fft.rfft2((one - one.mean()) * taper) * np.fft.rfft2((other - other.mean()) * taper).conj()
    peak = np.unravel_index(np.fft.irfft2(cross / (abs(cross) + 1e-6) ** 0.7, one.shape).argmax(), one.shape)
    dy, dx = (int(at) - length * (at > length // 2) for at, length in zip(peak, one.shape, strict=True))
    inner = np.s_[abs(dy) : len(one) - abs(dy), abs(dx) : one.shape[1] - abs(dx)]
    shifted, same = (abs(one - each)[inner] for each in (np.roll(other, (dy, dx), (0, 1)), other))
    return bool((dx or dy) and (shifted - _CHANGE).clip(0).sum() < 0.6 * (same - _CHANGE).clip(0).sum())


def spot(pixels: NDArray[np.bool_], scale: float) -> list[Box]:
    """The box around them, if they could be one block."""
    rows, columns = (np.flatnonzero(pixels.any(axis)).tolist() for axis in (1, 0))
    if not (2 < len(columns) < WIDTH / 6 and 0.6 < len(rows) / len(columns) < 1.7):
        return []
    box = columns[0] / scale, rows[0] / scale, (columns[-1] + 1) / scale, (rows[-1] + 1) / scale
    return [box] if columns[-1] - columns[0] < 1.5 * len(columns) else []


def area(box: Box, scale: float, margin: float = 0.0) -> tuple[slice, slice]:
    """Its rows and columns in a small copy. `margin` is a share of its size, and may be below zero."""
    x0, y0, x1, y1 = (edge * scale for edge in box)
    dx, dy = margin * (x1 - x0), margin * (y1 - y0)
    top, left = max(0, round(y0 - dy)), max(0, round(x0 - dx))
    return slice(top, max(top + 1, round(y1 + dy))), slice(left, max(left + 1, round(x1 + dx)))


def unchanged(box: Box, scale: float, now: Small, before: Kept) -> bool:
    """Whether a block's place, with its edges, looks just as it did."""
    return _share(now, before, area(box, scale, 0.1)) < 0.05


def vacated(box: Box, scale: float, now: Small, last_seen: Kept, earlier: list[Kept]) -> bool:
    """Whether a block that is not found has truly gone.

    Whatever hides it is wider than it is, and hides some of what was beside it too. A shadow need not.
    """
    inside = area(box, scale, -0.15)
    if _share(now, last_seen, inside) < 0.3:
        return False  # it is there, and the detector has missed it
    if any(_share(now, picture, area(box, scale)) < 0.2 for picture in earlier):
        return True
    x0, y0, x1, y1 = box
    beside = [(x0 + side * 0.9 * (x1 - x0), y0, x1 + side * 0.9 * (x1 - x0), y1) for side in (-1, 1)]
    # Unless what is behind it has been seen, that may well be a darker shade of the block.
    return _share(now, last_seen, inside, shadows=not earlier) >= 0.3 and all(
        _share(now, last_seen, area(place, scale, -0.2)) < 0.25 for place in beside
    )


def _share(now: Small, before: Kept, where: tuple[slice, slice], shadows: bool = True) -> float:
    """Of the pixels there, those that have changed. Without `shadows`, not those that are only darker."""
    one, other = now[:, *where], before[:, *where]
    light = 1.0 if shadows else (one.sum(0) / (other.sum(0) + 1)).clip(0.4, 1)
    differs = abs(one - light * other).max(0) > _CHANGE * light
    return float(differs.mean()) if differs.size else 0.0

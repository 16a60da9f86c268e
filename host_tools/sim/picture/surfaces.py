"""Colours and textures, all made up: wood, plastic, stone, cloth, tiles and jumble."""

from functools import cache

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw

Pixels = NDArray[np.float32]
SIDE = 256
_KINDS = 6
_PATTERNS = 180


def colour(rng: np.random.Generator) -> Pixels:
    if rng.random() < 0.25:
        return wood(rng)
    grey = rng.uniform(15, 250)
    return (grey + rng.random() ** 1.5 * (rng.uniform(0, 255, 3) - grey)).astype(np.float32)


def vivid(rng: np.random.Generator) -> Pixels:
    """Paint or plastic, as a rule."""
    return (rng.random(3) ** 1.5 * 240 + 15).astype(np.float32) if rng.random() < 0.7 else colour(rng)


def wood(rng: np.random.Generator) -> Pixels:
    pale = np.array([210, 172, 120]) + rng.uniform(-1, 1) * np.array([0, 14, 40])
    return (pale * rng.uniform(0.55, 1.2) + rng.normal(0, 6, 3)).astype(np.float32)


def skin(rng: np.random.Generator) -> Pixels:
    return (np.array([235, 185, 155]) * rng.uniform(0.3, 1.05) + rng.normal(0, 6, 3)).astype(np.float32)


def grain(rng: np.random.Generator) -> Pixels:
    return _pattern(_KINDS * int(rng.integers(_PATTERNS // _KINDS)))


def any_pattern(rng: np.random.Generator) -> Pixels:
    return _pattern(int(rng.integers(_PATTERNS)))


def sample(pattern: Pixels, u: Pixels, v: Pixels) -> Pixels:
    return pattern[v.astype(np.int32) & SIDE - 1, u.astype(np.int32) & SIDE - 1]


@cache
def _pattern(number: int) -> Pixels:
    """A tile with a mean of 0 and a spread of 1."""
    rng = np.random.default_rng(number)
    x, y = np.meshgrid(*[np.arange(SIDE) * 2 * np.pi / SIDE] * 2)
    match number % _KINDS:
        case 0:  # wood
            rings = np.sin(rng.integers(4, 24) * y + rng.uniform(1, 4) * _noise(rng, 2.4, 4))
            tile = rng.random() * rings + _noise(rng, rng.uniform(0.6, 1.4), 12)
        case 1:  # concrete, grass, carpet
            tile = _noise(rng, rng.uniform(0.3, 1.6))
        case 2:  # terrazzo
            spots = _noise(rng, rng.uniform(1.0, 1.5))
            tile = 0.3 * _noise(rng, 0.7) - 3.0 * (spots - np.roll(spots, 3, 0) > rng.uniform(0.6, 1.8))
        case 3:  # cloth
            weave = np.sin(rng.integers(15, 60) * x + _noise(rng, 2)) * np.sin(rng.integers(15, 60) * y)
            tile = 2 * weave + _noise(rng, rng.uniform(0.5, 1.5))
        case 4:  # tiles, or a chequerboard
            a, b = np.sin(rng.integers(1, 4) * x), np.sin(rng.integers(1, 4) * y)
            lines = np.minimum(abs(a), abs(b)) < rng.uniform(0.03, 0.15)
            tile = (np.sign(a * b) if rng.random() < 0.5 else -3.0 * lines) + 0.3 * rng.random() * _noise(
                rng, 1
            )
        case _:
            tile = _leaves(rng)
    return ((tile - tile.mean()) / tile.std()).astype(np.float32)


def _noise(rng: np.random.Generator, slope: float, stretch: float = 1.0) -> NDArray[np.float64]:
    fx, fy = np.meshgrid(np.fft.rfftfreq(SIDE) * stretch, np.fft.fftfreq(SIDE))
    spectrum = np.fft.rfft2(rng.normal(size=(SIDE, SIDE))) / (np.hypot(fx, fy) + 0.008) ** slope
    noise = np.fft.irfft2(spectrum)
    return (noise - noise.mean()) / noise.std()


def _leaves(rng: np.random.Generator) -> NDArray[np.float64]:
    """Shapes of every size, each covering the last: the statistics of a photograph."""
    pen = ImageDraw.Draw(image := Image.new("F", (SIDE, SIDE)))
    for _ in range(500):
        at, size = rng.uniform(0, SIDE, 2), 2 / rng.uniform(0.03, 1)
        if rng.random() < 0.5:
            pen.ellipse(np.r_[at, at + size * rng.uniform(0.5, 2, 2)].tolist(), rng.normal())
        else:
            pen.polygon((at + rng.normal(0, size, (3, 2))).ravel().tolist(), rng.normal())
    return np.asarray(image, np.float64)

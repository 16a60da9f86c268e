"""A camera's calibration from a printed chessboard: the page, its corners, the fit, and a picture."""

from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
from PIL import Image, ImageDraw

from edge.errors import UserError
from edge.events import Floats
from edge.tower.lens import Lens, straightened

SQUARES = 7, 10  # across and down; it fits A4 and Letter
SQUARE_MM = 24.0
_DOTS_A_MM = 10
_WORST_MM = 0.5


@dataclass(frozen=True)
class Fit:
    lens: Lens
    corners: Floats  # in the first picture
    error_mm: float
    mm_per_pixel: float
    roll: float  # degrees
    taper: float  # how much larger things look at the board's top than at its foot


def page() -> Image.Image:
    square, margin = round(SQUARE_MM * _DOTS_A_MM), 190
    pen = ImageDraw.Draw(image := Image.new("L", (2100, 2790), 255))
    for row, column in np.ndindex(SQUARES[::-1]):
        if (row + column) % 2 == 0:
            x, y = margin + 20 + column * square, margin + row * square
            pen.rectangle((x, y, x + square - 1, y + square - 1), 0)
    words = (
        f"cotrust: print at 100%. Seven squares must measure {7 * SQUARE_MM:g} mm; if not, give --square-mm."
    )
    pen.text((1050, 2700), words, 0, anchor="mm", font_size=38)
    return image


def write_page(path: Path) -> None:
    page().convert("1").save(path, "PDF", resolution=25.4 * _DOTS_A_MM)


def corners_in(image: Image.Image, name: object) -> Floats:
    """Rows from the top, each from the left, whichever way up the page is."""
    shrink = max(1, max(image.size) // 1400)
    inner = SQUARES[0] - 1, SQUARES[1] - 1
    flags = cv2.CALIB_CB_EXHAUSTIVE  # CALIB_CB_ACCURACY gains 0.02 px, and often misses a board that is near
    found, points = cv2.findChessboardCornersSB(
        np.asarray(image.convert("L").reduce(shrink)), inner, flags=flags
    )
    if not found:
        raise UserError(f"the board is not found in {name}; show all of it, flat, sharp and without glare")
    grid = (points.reshape(*inner[::-1], 2).astype(float) + 0.5) * shrink
    along = abs(grid[0, -1] - grid[0, 0])
    grid = grid if along[0] > along[1] else grid.swapaxes(0, 1)
    return grid[
        :: int(np.sign(grid[-1, 0, 1] - grid[0, 0, 1])), :: int(np.sign(grid[0, -1, 0] - grid[0, 0, 0]))
    ]


def fit(grids: list[Floats], size: tuple[int, int], square_mm: float) -> Fit:
    """The first is of the board standing where the construction's front will be. All show the lens."""

    def plane(grid: Floats, k1: float) -> tuple[Floats, float]:
        wanted = square_mm * np.indices(grid.shape[:2])[::-1].reshape(2, -1).T
        points = straightened(grid.reshape(-1, 2), size, k1)
        matrix = np.asarray(cv2.findHomography(points, wanted)[0], float)
        return matrix, float(
            np.square(cv2.perspectiveTransform(points[None], matrix)[0] - wanted).sum(1).mean()
        )

    k1 = 0.0
    for reach in (0.3, 0.03, 0.003):
        k1 = min(k1 + np.linspace(-reach, reach, 21), key=lambda k: sum(plane(grid, k)[1] for grid in grids))
    matrix, error = plane(grid := grids[0], k1)
    if error**0.5 > _WORST_MM:
        raise UserError(f"the board's corners are off by {error**0.5:.1f} mm; glue it to something flat")
    rows = np.linalg.norm(grid[:, -1] - grid[:, 0], axis=1)
    dx, dy = grid[len(grid) // 2, -1] - grid[len(grid) // 2, 0]
    lens = Lens(size[0] / size[1], round(float(k1), 5), matrix.tolist())
    scale = square_mm * (grid.shape[1] - 1) / rows.mean()
    return Fit(
        lens,
        grid,
        error**0.5,
        float(scale),
        float(np.degrees(np.arctan2(dy, dx))),
        float(rows[0] / rows[-1] - 1),
    )


def picture(image: Image.Image, result: Fit, square_mm: float) -> Image.Image:
    """The calibration's millimetres, as a grid over the photograph. It must run along the board's squares."""
    zoom = 1200 / max(image.size)
    out = np.array(image.resize((round(image.width * zoom), round(image.height * zoom))))
    pixels = np.stack(np.meshgrid(*(np.arange(length) + 0.5 for length in out.shape[1::-1])), -1) / zoom
    cells = np.floor(result.lens.to_mm(pixels, image.size) / square_mm)
    out[1:, 1:][((cells[1:, 1:] != cells[:-1, 1:]) | (cells[1:, 1:] != cells[1:, :-1])).any(-1)] = (
        0,
        224,
        90,
    )
    pen = ImageDraw.Draw(drawn := Image.fromarray(out))
    for corner in (result.corners.reshape(-1, 2) * zoom).tolist():
        pen.circle(corner, 4, outline="#ff2d2d", width=2)
    pen.text(
        (10, 10),
        f"Lines {square_mm:g} mm apart. Corners fit to {result.error_mm:.2f} mm.",
        "white",
        font_size=22,
        stroke_width=2,
        stroke_fill="black",
    )
    return drawn

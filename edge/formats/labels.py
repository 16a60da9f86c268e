"""Boxes in YOLO's text files: a class, then centre, width and height as shares of the picture."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from edge.errors import UserError
from edge.events import Box, Floats

TRUTH = "truth.jsonl"  # beside rendered pictures: each block's face, and whether it is held


def label_of(image: Path) -> Path:
    """Where Ultralytics looks: the last folder named images, as labels. Without one, beside the picture."""
    parts = list(image.with_suffix(".txt").parts)
    if found := [at for at, part in enumerate(parts[-3:-1], len(parts[:-3])) if part == "images"]:
        parts[found[-1]] = "labels"
    return Path(*parts)


def read_labels(path: Path) -> Floats:
    """Corners, in shares of the picture. Every class is a block, and a polygon gives the box around it."""
    boxes = []
    for number, line in enumerate(path.read_text("utf-8-sig", "replace").splitlines(), 1):
        if not (words := line.split()):
            continue
        try:
            values = np.array(words[1:], float)
            if len(values) <= 5:  # the fifth is a detector's score
                centre, size = values[:4].reshape(2, 2)
                corners = np.array([centre - size / 2, centre + size / 2])
            else:
                corners = values.reshape(-1, 2)
            if not ((values >= -0.01) & (values <= 1.01)).all() or float(words[0]) % 1:
                raise ValueError
        except ValueError:
            raise UserError(
                f"{path}, line {number}, is not a YOLO box; "
                "make it a class, then x y width height from 0 to 1, with spaces between and decimal points"
            ) from None
        boxes.append(np.r_[corners.min(0), corners.max(0)].clip(0, 1))
    return np.array(boxes).reshape(-1, 4)


def write_labels(path: Path, boxes: Sequence[Box], size: tuple[int, int]) -> None:
    corners = (np.reshape(boxes, (-1, 4)) / (size * 2)).clip(0, 1).tolist()
    path.write_text(
        "".join(f"0 {(a + c) / 2:.6f} {(b + d) / 2:.6f} {c - a:.6f} {d - b:.6f}\n" for a, b, c, d in corners)
    )

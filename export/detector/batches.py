# SPDX-License-Identifier: AGPL-3.0-only
"""Training batches: crops of labelled pictures, moved, mirrored and recoloured by lot."""

from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from edge.events import Floats

Bytes = NDArray[Any]
_KEPT = 0.35  # of a block, for it to count in a crop


@dataclass(frozen=True)
class Example:
    jpeg: Bytes
    blocks: Floats  # a row for each: its box, its face, and 1 if it is held


def batch(
    examples: list[Example], count: int, crop: int, side: int, photos: bool, rng: np.random.Generator
) -> tuple[Bytes, Floats]:
    """`side` is how many pixels a whole picture has when the detector looks at it.

    Rendered pictures are varied already. There are few photographs, so they are varied much more.
    """
    images, rows = [], []
    for number in range(count):
        image, blocks = _crop(examples[rng.integers(len(examples))], crop, side, photos, rng)
        if photos and rng.random() < 0.5:  # blocks of one scene beside another's background
            other, theirs = _crop(examples[rng.integers(len(examples))], crop, side, photos, rng)
            axis, cut = int(rng.integers(2)), int(crop * rng.uniform(0.3, 0.7))
            rest = np.s_[cut:] if axis else np.s_[:, cut:]
            image[rest] = other[rest]
            end, start = np.full(2, crop), np.zeros(2)
            end[axis] = start[axis] = cut
            blocks = np.r_[_within(blocks, 0, end), _within(theirs, start, crop)]
        images.append(image)
        rows.append(np.column_stack([np.full(len(blocks), number), blocks]))
    return np.stack(images), np.concatenate(rows).astype(np.float32)


def _crop(
    example: Example, crop: int, side: int, photos: bool, rng: np.random.Generator
) -> tuple[Bytes, Floats]:
    image: Any = cv2.imdecode(example.jpeg, cv2.IMREAD_COLOR_RGB)
    size, blocks = np.array(image.shape[1::-1]), example.blocks
    zoom = 2 ** rng.uniform(-0.9, 0.9) if photos else 2 ** rng.uniform(-0.3, 0.5) if rng.random() < 0.4 else 1
    stretch = 2 ** rng.normal(0, 0.15 * photos, 2)
    if (
        new := (size * stretch * zoom * side / size.max()).round().astype(int).clip(1)
    ).tolist() != size.tolist():
        image = cv2.resize(
            image, new.tolist(), interpolation=cv2.INTER_AREA if new[0] < size[0] else cv2.INTER_LINEAR
        )
    aim = rng.random(2) * new
    if len(blocks) and rng.random() < 0.8:
        # The gripper is at the top, and most mistakes with it.
        chosen = blocks[:, 1].argmin() if not photos and rng.random() < 0.5 else rng.integers(len(blocks))
        aim = blocks[chosen, :2] * new / size + rng.uniform(-0.4, 0.4, 2) * crop
    left, top = np.clip(aim - crop / 2, 0, np.maximum(new - crop, 0)).astype(int).tolist()
    image = image[top : top + crop, left : left + crop]
    corners = blocks[:, :8] * np.tile(new / size, 4) - (left, top) * 4
    blocks = _within(np.column_stack([corners, blocks[:, 8]]), 0, image.shape[1::-1])
    image = cv2.copyMakeBorder(
        image, 0, crop - image.shape[0], 0, crop - image.shape[1], cv2.BORDER_CONSTANT, value=(114,) * 3
    )
    for turn in range(3 if photos else 1):
        if rng.random() < (0.25 if turn else 0.5):
            image = (
                cv2.flip(image, 1) if turn == 0 else cv2.flip(image, 0) if turn == 1 else cv2.transpose(image)
            )
            if turn == 2:
                blocks = blocks[:, [1, 0, 3, 2, 5, 4, 7, 6, 8]]
            else:
                blocks[:, turn:8:2] = crop - blocks[:, np.array([2, 0, 6, 4]) + turn]
    return _recoloured(image, photos, rng), blocks


def _within(blocks: Floats, low: Any, high: Any) -> Floats:
    cut = blocks.copy()
    cut[:, :8] = blocks[:, :8].reshape(-1, 4, 2).clip(low, high).reshape(-1, 8)
    before, after = ((each[:, 2:4] - each[:, :2]).prod(1) for each in (blocks, cut))
    return cut[(after >= _KEPT * before) & (after > 4)]


def _recoloured(image: Bytes, photos: bool, rng: np.random.Generator) -> Bytes:
    mix = np.eye(3)[rng.permutation(3)] if rng.random() < (0.05 if photos else 0.3) else np.eye(3)
    grey = 1.0 if rng.random() < 0.03 else rng.uniform(-0.3, 0.3)
    gain = rng.uniform(0.65, 1.25) * rng.normal(1, 0.05, (3, 1))
    return cv2.transform(
        image, np.column_stack([gain * (mix + grey * (1 / 3 - mix)), np.full(3, rng.normal(0, 12))])
    )

# SPDX-License-Identifier: AGPL-3.0-only
"""A folder of labelled pictures, split so that no scene is on both sides."""

import io
import json
from pathlib import Path

import numpy as np
from tqdm import tqdm

from edge.errors import UserError
from edge.events import Floats
from edge.formats.image import SUFFIXES, read_image
from edge.formats.labels import TRUTH, label_of, read_labels
from export.detector.batches import Example

_FEWEST = 20
_MOST_UNSEEN = 500
_RUNS = 15
_LARGEST = 1024  # pixels; training never zooms in further
SIDES = (256, 384, 512)


def split(folder: Path) -> tuple[list[Path], list[Path]]:
    """Those to train on, and those to score: the folder's own val or test, or else runs of neighbours."""
    found = sorted(path for path in folder.rglob("[!.]*") if path.suffix.lower() in SUFFIXES)
    if len(found) < _FEWEST:
        raise UserError(f"{folder} has {len(found)} pictures; give it at least {_FEWEST}, and better 200")
    if missing := [path for path in found if not label_of(path).is_file()]:
        raise UserError(
            f"{label_of(missing[0])} is missing, of {len(missing)}; give each picture one, empty "
            "if it has no blocks. cotrust tower PICTURES --propose DIR drafts them"
        )
    unseen = [path for path in found if {"val", "valid", "test"} & set(path.relative_to(folder).parts)]
    if not 0 < len(unseen) < len(found):
        runs = np.array_split(np.arange(len(found)), _RUNS)[2::5]
        unseen = [found[at] for run in runs for at in run[: _MOST_UNSEEN // len(runs)]]
    return sorted(set(found) - set(unseen)), unseen


def examples(folder: Path, paths: list[Path]) -> list[Example]:
    if (folder / TRUTH).is_file():
        with (folder / TRUTH).open() as file:
            known = {
                folder / line["image"]: [
                    [*block["box"], *block["face"], block["held"]] for block in line["blocks"]
                ]
                for line in map(json.loads, file)
            }
        if known.keys() >= set(paths):
            return [Example(np.fromfile(path, np.uint8), np.reshape(known[path], (-1, 9))) for path in paths]
    return [_photo(path) for path in tqdm(paths, desc="reading", unit=" pictures", disable=None)]


def boxes_in(path: Path, size: tuple[int, int]) -> Floats:
    return read_labels(label_of(path)) * (size * 2)


def side_for(paths: list[Path]) -> int:
    """The smallest input at which nine blocks in ten are 9 pixels across. A larger one is slower."""
    boxes = np.concatenate([read_labels(label_of(path)) for path in paths])
    if not len(boxes):
        raise UserError("no label holds a block; draw a box around each")
    small = np.quantile((boxes[:, 2:] - boxes[:, :2]).min(1), 0.1)
    return next((side for side in SIDES if side * small >= 9), SIDES[-1])


def _photo(path: Path) -> Example:
    image = read_image(path)
    image.thumbnail((_LARGEST, _LARGEST))
    image.save(jpeg := io.BytesIO(), "JPEG", quality=95)
    boxes = boxes_in(path, image.size)
    return Example(np.frombuffer(jpeg.getvalue(), np.uint8), np.column_stack([boxes, boxes, 0 * boxes[:, 0]]))

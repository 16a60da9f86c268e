# SPDX-License-Identifier: AGPL-3.0-only
"""How well a detector finds labelled blocks, looking just as the Pi does."""

from pathlib import Path

import numpy as np

from edge.formats.image import read_image
from edge.runtime import Model, Tensors
from edge.tower.detector import MIN_SCORE, SCORE, decode, detect, iou, matched
from export.detector.photos import boxes_in

_FAINTEST = 0.02


def score(model: Model, paths: list[Path]) -> dict[str, float]:
    """mAP50, over all points with every block as one class; and the share found with IoU above 0.85."""
    guesses, found = [], list[bool]()
    for path in paths:
        image = read_image(path)
        truth, seen = boxes_in(path, image.size), detect(model, image, _FAINTEST)
        seen = seen[np.argsort(-seen[:, SCORE])]
        found += matched(truth, seen[seen[:, SCORE] > MIN_SCORE])
        overlaps = iou(seen, truth)
        for sureness, row in zip(seen[:, SCORE], overlaps, strict=True):
            guesses.append((sureness, hit := row.max(initial=0) >= 0.5))
            if hit:
                overlaps[:, row.argmax()] = 0
    hits = np.array([hit for _, hit in sorted(guesses, key=lambda guess: -guess[0])], bool)
    precision = np.maximum.accumulate((hits.cumsum() / np.arange(1, len(hits) + 1))[::-1])[::-1]
    blocks = max(1, len(found))
    return {"map50": round(float(precision[hits].sum() / blocks), 4), "found": round(sum(found) / blocks, 4)}


def same_boxes(side: int, wanted: list[Tensors], got: list[Tensors]) -> float:
    """The share of either's clear boxes that the other has too. With none at all, nothing has been shown."""
    hits = [
        hit
        for pair in zip(wanted, got, strict=True)
        for one, other in (pair, pair[::-1])
        # One that is on the very threshold may fall on either side.
        for hit in matched(decode(one, side, MIN_SCORE + 0.1), decode(other, side, MIN_SCORE - 0.1))
    ]
    return float(np.mean(hits or [False]))

"""Finds blocks in a picture with the int8 YOLO, whose raw heads are decoded here in numpy."""

from collections.abc import Callable
from math import ceil

import numpy as np
from PIL import Image

from edge.events import Box, Floats
from edge.runtime import Tensors

SIDE = 256
STRIDE = 8
MIN_SCORE = 0.5
GOOD_IOU = 0.85  # the paper's bar
# Cells that vote for a box's edges. Averaging them beats taking the best one.
_VOTE_SCORE = 0.25
_SAME_IOU = 0.3
_VOTE_IOU = 0.7
# The size at which the network measures best, in its own pixels.
_BEST_BLOCK_PX = 40
_MOST_BLOCKS = 100
# A block narrower than this share of the picture is too small for one look.
_SMALL = 0.036

_CELLS = np.stack(np.meshgrid(*[np.arange(SIDE // STRIDE) + 0.5] * 2), -1).reshape(-1, 2)

Network = Callable[[Tensors], Tensors]


def detect(network: Network, image: Image.Image) -> list[Box]:
    """Look at the whole picture, then closer at where the blocks are, to measure them."""
    span = max(image.size)
    boxes = _look(network, image, 0, 0, span)
    # In a large picture, blocks can be too small to see all at once.
    tiled = span > 3 * SIDE and (not len(boxes) or _width(boxes) < _SMALL * span)
    if tiled:
        spare = [max(0, side - span / 2) for side in image.size]
        lefts, tops = (np.linspace(0, room, ceil(4 * room / span) + 1).tolist() for room in spare)
        boxes = np.concatenate([_look(network, image, x, y, span / 2) for x in lefts for y in tops])
    if len(boxes):
        low, high = boxes[:, :2].min(0), boxes[:, 2:].max(0)
        # The margin has room for a block that the first look missed.
        closer = max(float((high - low).max()) + 2.4 * _width(boxes), _width(boxes) * SIDE / _BEST_BLOCK_PX)
        if tiled or closer < 0.9 * span:
            corner = np.clip((low + high - closer) / 2, 0, np.maximum(np.array(image.size) - closer, 0))
            boxes = _look(network, image, float(corner[0]), float(corner[1]), closer)
    return [(x0, y0, x1, y1) for x0, y0, x1, y1 in boxes.round(2).tolist()]


def network_input(image: Image.Image, left: float, top: float, span: float) -> Floats:
    """A square of the picture, as bytes' values. Where it overhangs, the edge is drawn out."""
    scale = SIDE / span
    width, height = (
        max(1, min(SIDE, int((side - start) * scale + 1e-6)))
        for side, start in zip(image.size, (left, top), strict=True)
    )
    area = (left, top, min(left + width / scale, image.width), min(top + height / scale, image.height))
    pixels = np.asarray(image.resize((width, height), Image.Resampling.BILINEAR, area, reducing_gap=3.0))
    return np.pad(pixels, ((0, SIDE - height), (0, SIDE - width), (0, 0)), "edge")[None].astype(np.float32)


def decode(heads: Tensors) -> Floats:
    """Boxes in the network's pixels, best first."""
    scores = 1 / (1 + np.exp(-heads["logits"].ravel().clip(-30, 30)))
    voters = np.flatnonzero(scores > _VOTE_SCORE)
    voters = voters[np.argsort(-scores[voters])]
    scores, distances, cells = scores[voters], heads["distances"][0].T[voters], _CELLS[voters]
    votes = np.hstack([cells - distances[:, :2], cells + distances[:, 2:]]) * STRIDE

    boxes: list[Floats] = []
    while len(scores) and scores[0] > MIN_SCORE and len(boxes) < _MOST_BLOCKS:
        overlap = iou(votes[0], votes)
        overlap[0] = 1  # even if it has no area
        agree, others = overlap > _VOTE_IOU, overlap < _SAME_IOU
        boxes.append(scores[agree] @ votes[agree] / scores[agree].sum())
        scores, votes = scores[others], votes[others]
    found = np.array(boxes).reshape(-1, 4)
    return found[(found[:, 2:] - found[:, :2] > 2).all(1)]


def iou(box: Floats, boxes: Floats) -> Floats:
    shared = (np.minimum(box[2:], boxes[:, 2:]) - np.maximum(box[:2], boxes[:, :2])).clip(0).prod(1)
    areas = (box[2:] - box[:2]).prod() + (boxes[:, 2:] - boxes[:, :2]).prod(1)
    return shared / np.maximum(areas - shared, 1e-9)


def matched(wanted: Floats, found: Floats) -> list[bool]:
    """For each wanted box, whether it was found well enough."""
    return [bool((iou(box, found) > GOOD_IOU).any()) for box in wanted]


def _look(network: Network, image: Image.Image, left: float, top: float, span: float) -> Floats:
    boxes = decode(network({"image": network_input(image, left, top, span)})) * (span / SIDE)
    boxes += (left, top, left, top)
    # What lies in the overhang is an artefact of it.
    return boxes[((boxes[:, :2] + boxes[:, 2:]) / 2 < image.size).all(1)]


def _width(boxes: Floats) -> float:
    return float(np.median(boxes[:, 2] - boxes[:, 0]))

"""Finds blocks in a picture with the int8 YOLO, whose raw heads are decoded here in numpy."""

from collections.abc import Callable, Sequence
from functools import cache
from math import ceil

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from edge.events import Box, Floats
from edge.runtime import Model, Tensors

STRIDE = 8
MIN_SCORE = 0.45
# Above the first, a thing is worth a closer look. Above the second, it is a block.
_FAINT, _SURE = 0.1, 0.6
_TRIES = 3
GOOD_IOU = 0.85  # the paper's bar
# The columns of a block that was found: the box around all of it, its front face, and two probabilities.
BOX, FACE, HELD, SCORE = np.s_[:4], np.s_[4:8], 8, 9
# Cells that vote for a box's edges. Averaging them beats taking the best one.
_VOTE_IOU = 0.7
_SAME_IOU = 0.45
# The size at which the network measures best, in its own pixels.
_BEST_BLOCK_PX = 36
_MOST_BLOCKS = 100
# A block of fewer of its pixels is too small for one look.
_SMALL_PX = 9

Interest = Callable[[Floats], Floats]


def detect(
    model: Model,
    image: Image.Image,
    least: float = MIN_SCORE,
    interest: Interest | None = None,
    known: Sequence[Box] = (),
) -> Floats:
    """A row for each block. It looks at the whole picture, and then closer at the likeliest stacks.

    `interest` gives each box a worth, in layers, that is added to its stack's height. What is `known` from
    before is a candidate too, since faint seams can hide a stack from the first look.
    """
    span, side = max(image.size), side_of(model)
    faint = min(least, _FAINT)
    found = _look(model, image, 0, 0, span, faint)
    sure = found[found[:, SCORE] > MIN_SCORE]
    if span <= 2 * side or (len(sure) and _width(sure) * side / span >= _SMALL_PX):
        found, confirmed = _followed_up(model, image, least, found, interest, known)
        if confirmed or span <= 2 * side:
            return found
    spare = [max(0, length - 0.6 * span) for length in image.size]
    lefts, tops = (np.linspace(0, room, ceil(2.4 * room / span) + 1).tolist() for room in spare)
    tiles = [_look(model, image, x, y, 0.6 * span, faint, whole=True) for x in lefts for y in tops]
    return _followed_up(
        model, image, least, _merged(np.concatenate([found, *tiles]), faint), interest, known
    )[0]


def _followed_up(
    model: Model,
    image: Image.Image,
    least: float,
    found: Floats,
    interest: Interest | None,
    known: Sequence[Box],
) -> tuple[Floats, bool]:
    """Looks closer at the likeliest stacks, until one is of blocks and no other is of interest."""
    # A block by itself often looks doubtful from afar. What is doubtful beside a sure one is only its echo.
    sure = found[found[:, SCORE] > MIN_SCORE]
    doubtful = found[(found[:, SCORE] > _FAINT) & ~_near(found, sure).any(1)]
    before = np.column_stack([np.tile(np.reshape(known, (-1, 4)), 2), np.full((len(known), 2), MIN_SCORE)])
    candidates = np.concatenate([sure, doubtful, before])
    worth = interest(candidates) if interest and len(candidates) else np.zeros(len(candidates))
    found, confirmed = found[found[:, SCORE] > least], False
    for _ in range(_TRIES):
        if not len(candidates):
            break
        stack = _tallest(candidates, worth)
        found, blocks = _closer(model, image, least, candidates[stack], found)
        candidates, worth = candidates[~stack], worth[~stack]
        if (confirmed := confirmed or blocks) and not worth.any():
            break
    return found, confirmed


def without_strays(found: Floats, known: Sequence[Box]) -> Floats:
    """Something that stands by itself has to look very much like a block, unless one was `known` there."""
    expected = (iou(found, np.reshape(known, (-1, 4))) > _VOTE_IOU).any(1)
    return found[(found[:, SCORE] > _SURE) | expected | (_near(found, found).sum(1) > 1)]


def _closer(
    model: Model, image: Image.Image, least: float, stack: Floats, found: Floats
) -> tuple[Floats, bool]:
    """What was found, with the stack's part of the picture looked at again; and whether a block is there."""
    span, side, width = max(image.size), side_of(model), _width(stack)
    low, high = stack[:, :2].min(0), stack[:, 2:4].max(0)
    # The margin has room for a block that the first look missed, and for the gripper.
    extent = float((high - low).max())
    closer = max(extent + 2.4 * width, width * side / _BEST_BLOCK_PX)
    # A whole number of pixels to each of the network's is sharper, and several times as quick.
    if extent + 1.5 * width <= (whole := max(1, round(closer / side)) * side) <= 1.35 * closer:
        closer = whole
    # From further away, if a doubtful one is too large.
    if closer > 0.85 * span and ((sure := bool(stack[:, SCORE].max() > _SURE)) or closer < 1.5 * span):
        return found, sure
    corner = np.clip((low + high - closer) / 2, 0, np.maximum(np.array(image.size) - closer, 0)).round()
    near = _look(model, image, float(corner[0]), float(corner[1]), closer, least, whole=True)
    far = found[~_inside(found, corner, closer, image.size, 0.03 * closer)]
    merged = np.concatenate([near, far[(iou(far, near) < _SAME_IOU).all(1)]])
    return merged, bool(near[:, SCORE].max(initial=0) > _SURE)


def side_of(model: Model) -> int:
    return model.shapes["image"][1]


def network_input(image: Image.Image, left: float, top: float, span: float, side: int) -> Floats:
    """A square of the picture, as bytes' values. Where it overhangs, it is grey."""
    scale = side / span
    width, height = (
        max(1, min(side, int((length - start) * scale + 1e-6)))
        for length, start in zip(image.size, (left, top), strict=True)
    )
    area = (left, top, min(left + width / scale, image.width), min(top + height / scale, image.height))
    square = np.empty((1, side, side, 3), np.float32)
    if (shrink := span / side) % 1 == left % 1 == top % 1 == 0:
        part = image.reduce(int(shrink), tuple(map(round, area)))  # type: ignore[arg-type]
    elif shrink > 2:  # four points of each pixel are nearly as good as all
        part = image.resize((2 * width, 2 * height), Image.Resampling.NEAREST, area).reduce(2)
    else:
        part = image.resize((width, height), Image.Resampling.BILINEAR, area)
    square[0, :height, :width] = np.asarray(part)
    square[0, height:] = square[0, :, width:] = 114
    return square


def decode(heads: Tensors, side: int, least: float = MIN_SCORE) -> Floats:
    """Blocks in the network's pixels, best first."""
    logits = heads["logits"].ravel()
    voters = np.flatnonzero(logits > np.log(0.5 * least / (1 - 0.5 * least)))
    cells = _cells(side, len(logits))[voters]
    votes = np.empty((len(voters), 10))
    for columns, name in ((BOX, "distances"), (FACE, "faces")):
        reach = heads.get(name, heads["distances"])[0].T[voters]
        votes[:, columns] = (cells[:, [0, 1, 0, 1]] + reach * (-1, -1, 1, 1)) * cells[:, 2:]
    votes[:, HELD] = heads["held"].ravel()[voters] if "held" in heads else -30
    votes[:, SCORE] = logits[voters]
    votes[:, HELD:] = 1 / (1 + np.exp(-votes[:, HELD:].clip(-30, 30)))
    return _merged(votes[(votes[:, [2, 3, 6, 7]] - votes[:, [0, 1, 4, 5]] > 1).all(1)], least)


def iou(these: Floats, those: Floats) -> Floats:
    """A row for each of `these`, and a column for each of `those`."""
    (a, b, c, d), (e, f, g, h) = these.T[:4, :, None], those.T[:4]
    shared = np.maximum(np.minimum(c, g) - np.maximum(a, e), 0) * np.maximum(
        np.minimum(d, h) - np.maximum(b, f), 0
    )
    return shared / ((c - a) * (d - b) + (g - e) * (h - f) - shared + 1e-9)


def matched(wanted: Floats, found: Floats) -> list[bool]:
    """For each wanted box, whether it was found well enough."""
    return (iou(wanted, found).max(1, initial=0) > GOOD_IOU).tolist()


def _merged(votes: Floats, least: float) -> Floats:
    votes = votes[np.argsort(-votes[:, SCORE])[: 10 * _MOST_BLOCKS]]
    overlaps, free, leaders = iou(votes, votes), votes[:, SCORE] > least, list[int]()
    while free.any() and len(leaders) < _MOST_BLOCKS:
        leaders.append(leader := int(free.argmax()))
        free &= overlaps[leader] < _SAME_IOU
    weights = (overlaps[leaders] > _VOTE_IOU) * votes[:, SCORE]
    blocks = weights @ votes / weights.sum(1, keepdims=True)
    blocks[:, SCORE] = votes[leaders, SCORE]
    return blocks


@cache
def _cells(side: int, count: int) -> Floats:
    """Each cell's centre and its stride. Ultralytics' own models have three grids, and ours the first."""
    cells = [
        (column + 0.5, row + 0.5, stride)
        for stride in (STRIDE, 2 * STRIDE, 4 * STRIDE)
        for row in range(side // stride)
        for column in range(side // stride)
    ]
    return np.array(cells[:count])


def _look(
    model: Model, image: Image.Image, left: float, top: float, span: float, least: float, whole: bool = False
) -> Floats:
    """With `whole`, only blocks that the square does not cut."""
    side = side_of(model)
    found = decode(model({"image": network_input(image, left, top, span, side)}), side, least)
    found[:, :8] = found[:, :8] * (span / side) + (left, top) * 4
    # What lies in the overhang is an artefact of it.
    found = found[((found[:, :2] + found[:, 2:4]) / 2 < image.size).all(1)]
    return found[_inside(found, np.array([left, top]), span, image.size, 0.01 * span)] if whole else found


def _inside(
    found: Floats, corner: Floats, span: float, size: tuple[int, int], margin: float
) -> NDArray[np.bool_]:
    """Clear of the square's edges, but for those that are the picture's own."""
    clear = (found[:, :2] > corner + margin) | (corner <= 0)
    return (
        clear & ((found[:, 2:4] < corner + span - margin) | (corner + span >= np.array(size) - 1e-3))
    ).all(1)


def _near(these: Floats, those: Floats) -> NDArray[np.bool_]:
    return (
        iou(these[:, BOX] + 0.8 * (these[:, 6:7] - these[:, 4:5]) * np.array([-1, -1.5, 1, 1.5]), those) > 0
    )


def _tallest(found: Floats, worth: Floats) -> NDArray[np.bool_]:
    """Which of them are the tallest group of blocks that are near each other."""
    near = _near(found, found)
    for _ in range(len(found).bit_length()):
        near = near @ near
    heights = np.where(near, found[:, 3], -np.inf).max(1) - np.where(near, found[:, 1], np.inf).min(1)
    return near[(heights / (found[:, 6] - found[:, 4]) + worth + found[:, SCORE]).argmax()]


def _width(found: Floats) -> float:
    return float(np.sort(found[:, 6] - found[:, 4])[len(found) // 2])

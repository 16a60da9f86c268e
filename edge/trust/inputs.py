"""A window as the trust models' named inputs, for training and for the Pi alike."""

from functools import lru_cache

import numpy as np
from numpy.typing import ArrayLike

from edge.events import Floats
from edge.signals import conduct
from edge.signals.features import FEATURES, NAMES, SCALES, WORN
from edge.signals.track import SHAPES
from edge.tower.risk import SLOTS
from edge.windows import Window

# The order of `present`, which tells a model what to leave out of its attention.
PARTS = (*SHAPES, "risk")
# The order of `known`, which does the same for `context`, and of `observed`, for `conduct`.
KNOWN = (*WORN, "baseline")
OBSERVED = tuple(conduct.FEATURES)
FLAGS = {"present": PARTS, "known": KNOWN, "observed": OBSERVED}
# A row for each group of features, with ones at its own.
_MEMBERS = np.array([[name.startswith(group) for name in NAMES] for group in FEATURES], np.float32)
_WORN = sum(map(len, WORN.values()))
_ABSOLUTE = _MEMBERS[-1] > 0  # the robot's
SIZES = {channel: length for channel, (_, length) in SHAPES.items()}
SIZES |= {"risk": SLOTS, "context": 2 * _WORN, "conduct": 2 * (len(NAMES) - _WORN)}
SIZES |= {name: len(parts) for name, parts in FLAGS.items()}
# The same over all of `context` and of `conduct`, whose first halves are the changes from rest.
MEMBERS, CONDUCT_MEMBERS = (
    np.tile(_MEMBERS[: len(WORN), :_WORN], 2),
    np.tile(_MEMBERS[len(WORN) :, _WORN:], 2),
)
FROM_REST, CONDUCT_FROM_REST = (
    np.repeat(np.array([1, 0], np.float32), SIZES[name] // 2) for name in ("context", "conduct")
)
_LIMIT = 4.0
_ABSENT = {part: np.zeros((1, SIZES[part]), np.float32) for part in PARTS}
_UNKNOWN = np.full(len(NAMES), np.nan)


def model_inputs(window: Window) -> dict[str, Floats]:
    """Each with a batch of one. The zeros of an absent part only keep the shape: nothing reads them."""
    given = {channel: samples[None] for channel, samples in window.signals.items()}
    if window.risk is not None:
        given["risk"] = _row(window.risk)
    features = (window.features, _UNKNOWN if window.baseline is None else window.baseline, window.usual)
    return {
        **_ABSENT,
        **given,
        "present": _row([part in given for part in PARTS]),
        **_context(np.array(features, float).tobytes(), window.baseline is not None),
    }


@lru_cache(1)  # they change only once a second
def _context(packed: bytes, rested: bool) -> dict[str, Floats]:
    """Each feature's change from the person's rest and from their usual at work, and which are known."""
    now, *before = np.frombuffer(packed).reshape(3, -1)
    change = (now - np.where(_ABSOLUTE, 0, before)) / SCALES
    change = np.where(np.isnan(change), 0, change.clip(-_LIMIT, _LIMIT))
    groups = (_MEMBERS @ ~np.isnan(now) > 0).tolist()
    return {
        "context": _row(change[:, :_WORN].ravel()),
        "conduct": _row(change[:, _WORN:].ravel()),
        "known": _row([*groups[: len(WORN)], rested]),
        "observed": _row(groups[len(WORN) :]),
    }


def _row(values: ArrayLike) -> Floats:
    row = np.array([values], np.float32)
    row.flags.writeable = False  # windows may share it
    return row


def trained_masks(trained: frozenset[str]) -> dict[str, Floats]:
    """To multiply each set of flags by. What training never had, a model cannot know the meaning of."""
    return {name: np.array([part in trained for part in parts], np.float32) for name, parts in FLAGS.items()}

"""A window as the trust models' named inputs, for training and for the Pi alike."""

import numpy as np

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
_ABSENT = {part: np.zeros(SIZES[part], np.float32) for part in PARTS}


def model_inputs(window: Window) -> dict[str, Floats]:
    """Each with a batch of one. The zeros of an absent part only keep the shape: nothing reads them."""
    given = {**window.signals, "risk": window.risk}
    inputs = {part: _ABSENT[part] if (values := given.get(part)) is None else values for part in PARTS}
    changes, groups = _changes(window), (_MEMBERS @ ~np.isnan(window.features) > 0).tolist()
    inputs["present"] = [given.get(part) is not None for part in PARTS]
    inputs["context"], inputs["conduct"] = changes[:, :_WORN].ravel(), changes[:, _WORN:].ravel()
    inputs["known"], inputs["observed"] = (
        [*groups[: len(WORN)], window.baseline is not None],
        groups[len(WORN) :],
    )
    return {name: np.asarray(values, np.float32)[None] for name, values in inputs.items()}


def _changes(window: Window) -> Floats:
    """Each feature's change from the person's rest, and from their usual at work."""
    before = np.array(
        [np.full(len(NAMES), np.nan) if window.baseline is None else window.baseline, window.usual]
    )
    before[:, _ABSOLUTE] = 0
    change = (window.features - before) / SCALES
    return np.where(np.isnan(change), 0, change.clip(-_LIMIT, _LIMIT))


def trained_masks(trained: frozenset[str]) -> dict[str, Floats]:
    """To multiply each set of flags by. What training never had, a model cannot know the meaning of."""
    return {name: np.array([part in trained for part in parts], np.float32) for name, parts in FLAGS.items()}

"""A window as the trust models' named inputs, for training and for the Pi alike."""

import numpy as np

from edge.events import Floats
from edge.signals.features import FEATURES, NAMES, SCALES
from edge.signals.track import SHAPES
from edge.tower.risk import SLOTS
from edge.windows import Window

# The order of `present`, which tells a model what to leave out of its attention.
PARTS = (*SHAPES, "risk")
# The order of `known`, which does the same for `context`. The published model has neither.
KNOWN = (*FEATURES, "baseline")
SIZES = {channel: length for channel, (_, length) in SHAPES.items()}
SIZES |= {"risk": SLOTS, "present": len(PARTS), "context": 2 * len(NAMES), "known": len(KNOWN)}
# A row for each of the heart, the skin and the muscles, with ones at its features.
_MEMBERS = np.array([[name.startswith(group) for name in NAMES] for group in FEATURES], np.float32)
MEMBERS = np.tile(_MEMBERS, 2)  # the same, over all of `context`
FROM_REST = np.repeat(np.array([1, 0], np.float32), len(NAMES))
_LIMIT = 4.0
_ABSENT = {part: np.zeros(SIZES[part], np.float32) for part in PARTS}


def model_inputs(window: Window) -> dict[str, Floats]:
    """Each with a batch of one. The zeros of an absent part only keep the shape: nothing reads them."""
    given = {**window.signals, "risk": window.risk}
    inputs = {part: _ABSENT[part] if (values := given.get(part)) is None else values for part in PARTS}
    inputs["present"] = [given.get(part) is not None for part in PARTS]
    inputs["context"] = _context(window)
    inputs["known"] = [*(_MEMBERS @ ~np.isnan(window.features) > 0).tolist(), window.baseline is not None]
    return {name: np.asarray(values, np.float32)[None] for name, values in inputs.items()}


def _context(window: Window) -> Floats:
    """Each feature's change from the person's rest, and then from their usual at work."""
    rest = np.full(len(NAMES), np.nan) if window.baseline is None else window.baseline
    change = ((window.features - np.array([rest, window.usual])) / SCALES).ravel()
    return np.where(np.isnan(change), 0, change.clip(-_LIMIT, _LIMIT))


def trained_masks(trained: frozenset[str]) -> dict[str, Floats]:
    """To multiply the two sets of flags by. What training never had, a model cannot know the meaning of."""
    flags = {"present": PARTS, "known": KNOWN}
    return {name: np.array([part in trained for part in parts], np.float32) for name, parts in flags.items()}

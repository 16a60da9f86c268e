"""A window as the trust model's named inputs, for training and for the Pi alike."""

import numpy as np

from edge.events import Floats
from edge.signals.track import SHAPES
from edge.tower.risk import SLOTS
from edge.windows import Window

# The order of `present`, which tells the model what to leave out of its attention.
PARTS = (*SHAPES, "risk")
SIZES = {channel: length for channel, (_, length) in SHAPES.items()} | {"risk": SLOTS, "present": len(PARTS)}


def model_inputs(window: Window) -> dict[str, Floats]:
    """Each with a batch of one. The zeros of an absent part only keep the shape: nothing reads them."""
    given = {**window.signals, "risk": window.risk}
    inputs = {
        part: np.zeros(SIZES[part], np.float32) if (values := given.get(part)) is None else values
        for part in PARTS
    }
    inputs["present"] = [given.get(part) is not None for part in PARTS]
    return {name: np.asarray(values, np.float32)[None] for name, values in inputs.items()}

"""Raw counts to millivolts and microsiemens. What a sensor cannot vouch for becomes NaN."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from edge.events import Floats, Stream
from firmware import wire

CHANNELS = {"board": ("ecg", "gsr"), "trigno": ("emg_left", "emg_right")}

_ECG_RAIL = 2**23 - 1
# An open module whose trim is 50 mV off reads the first, and a shorted one reads above the second.
_OPEN_US, _SHORTED_US = 0.8, 45.0


def convert(stream: Stream, gsr_open: float, rows: NDArray[Any]) -> Floats:
    """A device's rows, as a column for each of its CHANNELS."""
    return (
        board(rows, stream.mv_per_count, gsr_open) if stream.source == "board" else rows * stream.mv_per_count
    )


def board(rows: NDArray[Any], mv_per_count: float, gsr_open: float) -> Floats:
    """Rows of ECG, GSR and flags, to rows of mV and µS."""
    ecg, gsr, flags = rows.T
    level = gsr / wire.GSR_FULL_SCALE
    us = 100 * (gsr_open - level) / (1 + 2 * level)  # Seeed's formula, turned into conductance
    out = np.column_stack([ecg * mv_per_count, us])
    out[(flags & wire.ECG_UNUSABLE != 0) | (abs(ecg) >= _ECG_RAIL), 0] = np.nan
    out[(us < _OPEN_US) | (us > _SHORTED_US), 1] = np.nan
    return out

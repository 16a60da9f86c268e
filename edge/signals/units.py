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


def convert(stream: Stream, rows: NDArray[Any]) -> Floats:
    """A device's rows, as a column for each of its CHANNELS."""
    return _board(stream, rows) if stream.source == "board" else rows * stream.mv_per_count


def conductance(level: Any, open_level: float) -> Any:
    """Seeed's formula, turned into µS. Levels are shares of full scale."""
    return 100 * (open_level - level) / (1 + 2 * level)


def _board(stream: Stream, rows: NDArray[Any]) -> Floats:
    """Rows of ECG, GSR and flags, to rows of mV and µS."""
    ecg, gsr, flags = rows.T
    us = conductance(gsr / wire.GSR_FULL_SCALE, stream.gsr_open)
    dead_ecg = (flags & wire.ECG_UNUSABLE != 0) | (abs(ecg) >= _ECG_RAIL)
    dead_gsr = (us < _OPEN_US) | (us > 2 * stream.gsr_open * _SHORTED_US)
    out = np.array([ecg * stream.mv_per_count, us * stream.gsr_gain])
    out[0][dead_ecg] = out[1][dead_gsr] = np.nan
    return out.T

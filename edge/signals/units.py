"""Raw counts to millivolts and microsiemens. What a sensor cannot vouch for becomes NaN."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from edge.events import Floats
from firmware import wire

_ECG_RAIL = 2**23 - 1
# Near open circuit one ADC code is a large part of the reading; no skin is this dry.
_DRY_US = 0.3


def board(rows: NDArray[Any], mv_per_count: float, gsr_open: float) -> Floats:
    """Rows of ECG, GSR and flags, to rows of mV and µS."""
    ecg, gsr, flags = rows.T
    level = gsr / wire.GSR_FULL_SCALE
    us = 100 * (gsr_open - level) / (1 + 2 * level)  # Seeed's formula, turned into conductance
    out = np.column_stack([ecg * mv_per_count, us])
    out[(flags & wire.ECG_UNUSABLE != 0) | (abs(ecg) >= _ECG_RAIL), 0] = np.nan
    out[(us < _DRY_US) | (gsr == 0), 1] = np.nan
    return out

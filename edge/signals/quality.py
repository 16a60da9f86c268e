"""The quality gate: what is wrong with a window, judged in absolute terms and from that window alone.

A lead that is off, a gap or a flat line never gets this far: `track` cuts no window of them.
"""

from math import sqrt
from statistics import fmean

import numpy as np

from edge.events import Floats
from edge.signals.beats import cleaned
from edge.signals.track import SHAPES, extremes, kind_of

_HZ = {kind_of(channel): np.fft.rfftfreq(length, 1 / rate) for channel, (rate, length) in SHAPES.items()}
_TAPER = {kind_of(channel): np.hanning(length) for channel, (_, length) in SHAPES.items()}
# Rows that sum a spectrum's power: near 50 or 60 Hz, below any signal, above any signal, and all of it.
# Each bin has two columns, for its real and its imaginary part.
_BANDS = {
    kind: np.array(
        [np.minimum(abs(hz - 50), abs(hz - 60)) < near, hz < low, hz > high, hz >= 0], float
    ).repeat(2, 1)
    for kind, near, low, high in (("ecg", 1.6, 1.0, 45.0), ("emg", 8.0, 15.0, 480.0))
    for hz in [_HZ[kind]]
}
_COARSE = np.full(15, 1 / 15, np.float32)  # a mean over 120 ms


def fault(channel: str, samples: Floats) -> str:
    """One of clipped, settling, motion, mains and noise; or nothing."""
    return {"ecg": _ecg, "gsr": _gsr, "emg": _emg}[kind_of(channel)](samples)


def _ecg(mv: Floats) -> str:
    low, high = extremes(mv)
    if high - low > 8:  # no heart gives so much at the skin
        return "settling" if abs(mv[-1] - mv[0]) > 0.7 * (high - low) else "motion"
    if _clipped(mv, low, high) and np.ptp(np.quantile(mv, [0.3, 0.7])) > 0.2 * (high - low):
        return "clipped"  # and not merely a level baseline between beats
    mains, slow, _ = _shares("ecg", mv)
    if mains > 0.9 * (1 - slow):  # less than this is filtered out
        return "mains"
    # Beats are rare and tall. Noise has a kurtosis of 3, and the swings of a loose electrode less.
    wave = cleaned(mv)
    slope = wave[2:] - wave[:-2]
    square = slope * slope
    if len(square) * (square @ square) < 4 * (slope @ slope) ** 2:
        return "noise" if square.mean() > 0.5 else "motion"
    return ""


def _gsr(us: Floats) -> str:
    coarse = (us.reshape(-1, len(_COARSE)) @ _COARSE).tolist()
    level, steps = fmean(coarse), [after - before for before, after in zip(coarse, coarse[2:], strict=False)]
    # Sweat cannot dry, or flood, in a quarter of a second.
    if -min(steps) > 0.1 + 0.06 * level or max(steps) > 0.4 + 0.2 * level:
        return "motion"
    if coarse[-1] - coarse[0] > 1 + 0.6 * level:
        return "settling"
    rough = us[8:] + us[:-8] - 2 * us[4:-4]
    return "noise" if sqrt(rough @ rough / len(rough)) > 0.06 + 0.006 * level else ""


def _emg(mv: Floats) -> str:
    low, high = extremes(mv)
    if high - low > 1 and _clipped(mv, low, high):
        return "clipped"
    mains, slow, fast = _shares("emg", mv)
    if slow > 0.7 or high - low > 15:
        return "motion"
    # A sensor passes nothing above 450 Hz, where white noise has a quarter of its power.
    return "mains" if mains > 0.7 else "noise" if fast > 0.09 else ""


def _clipped(samples: Floats, low: float, high: float) -> bool:
    near = 1e-3 * (high - low)
    return bool(
        max(np.count_nonzero(samples > high - near), np.count_nonzero(samples < low + near))
        > 0.06 * len(samples)
    )


def _shares(kind: str, samples: Floats) -> list[float]:
    parts = np.fft.rfft((samples - samples.sum() / len(samples)) * _TAPER[kind]).view(float)
    *bands, whole = (_BANDS[kind] @ (parts * parts)).tolist()
    return [band / (whole + 1e-30) for band in bands]

"""What a file's column of times says about its sampling."""

from itertools import islice
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from edge.errors import UserError
from edge.events import Floats
from edge.formats.recording import Channel, Pieces

# Times that begin later than this are on some other clock, such as the epoch, and count from their first.
_NEAR_ZERO_S = 1.0
_PACKET_S = 0.02


def rate_of(path: Path, pieces: Pieces) -> float:
    """Samples a second between the gaps. A mean, since people round their times."""
    steps = np.diff(next(pieces, (np.empty(0),))[0])
    if not steps.any():
        raise UserError(f"{path} needs at least two rows at different times; fill it or remove it")
    usual = float(np.median(steps[steps > 0]))
    between_gaps = steps[steps < max(4 * usual, 0.04)]
    if np.quantile(between_gaps, 0.9) < 1.4 * np.quantile(between_gaps, 0.1):
        between_gaps = steps[steps < 1.7 * usual]  # the times are even, so a single dropped row shows
    return float(f"{1 / between_gaps.mean():.6g}")


def start_of(channels: list[Channel], otherwise: float = 0.0) -> float:
    first = min(
        (float(times[0]) for channel in channels for times, _ in islice(channel.read(), 1)), default=otherwise
    )
    return 0.0 if 0 <= first < _NEAR_ZERO_S else first


def unpacked(pieces: Pieces) -> Pieces:
    """Some recorders stamp a whole packet of samples with one time. Spread each out until the next."""
    last = -np.inf
    for times, values in pieces:
        (firsts,) = np.nonzero(np.diff(times, prepend=-np.inf))
        if 2 < len(firsts) < len(times) / 2 and np.median(steps := np.diff(times[firsts])) > _PACKET_S:
            times = _spread(times, firsts, float(np.median(steps / np.diff(firsts))))
        times = np.maximum(times, last)
        last = times[-1]
        yield times, values


def _spread(times: Floats, firsts: NDArray[np.intp], period: float) -> Floats:
    counts = np.diff(firsts, append=len(times))
    within = np.arange(len(times)) - np.repeat(firsts, counts)
    within[: counts[0]] += max(0, counts[1] - counts[0])  # a piece may begin in the middle of a packet
    return np.maximum.accumulate(times + within * period)

"""The trust scale: seven levels, and the three that group them."""

from math import floor

import numpy as np

from edge.events import Floats

# Low is 1–3, medium is 4 and high is 5–7.
GROUPS = (slice(0, 3), slice(3, 4), slice(4, 7))


def level7_of(score: float) -> int:
    """A questionnaire's mean, rounded half up."""
    return floor(score + 0.5)


def level3_of(level7: int) -> int:
    return 1 if level7 < 4 else 2 if level7 == 4 else 3


def three(seven: Floats) -> Floats:
    """Rows over the seven levels, summed to rows over the three."""
    return np.stack([seven[:, group].sum(1) for group in GROUPS], 1)


def decide(probabilities: Floats) -> tuple[int, int, float]:
    """The likeliest of three levels, the likeliest of seven within it, and the first's probability."""
    seven = probabilities.tolist()
    sums = [sum(seven[group]) for group in GROUPS]
    best = sums.index(max(sums))
    within = seven[GROUPS[best]]
    return best + 1, GROUPS[best].start + within.index(max(within)) + 1, sums[best]

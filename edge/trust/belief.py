"""From the model's answers and the robot's record to one belief over the seven levels.

Windows overlap, and share a minute of context, so their answers are never multiplied as if they were
independent. They are averaged, and the average counts for as much as it proved to be worth.
"""

from dataclasses import dataclass
from functools import cache
from math import exp

import numpy as np

from edge.events import Floats
from edge.runtime import Tensors
from edge.trust.record import LEVELS

TILT = (LEVELS - 4) / 3


@dataclass(frozen=True)
class Weights:
    """Fitted in training, on people whom the model had not seen."""

    memory_s: float = 1.0
    model: float = 1.0
    record: float = 0.0
    # Where F is masked the model knows nothing of the outcomes, and they count for more.
    record_without_f: float = 0.0
    # The confidence is a logistic function of the three-level value's log odds.
    slope: float = 1.0
    offset: float = 0.0
    levels: tuple[int, ...] = (1, 2, 3, 4, 5, 6, 7)  # those that anyone gave in training


class Evidence:
    """The running mean of the model's log probabilities and its embedding. It starts from none."""

    def __init__(self, memory_s: float, step_s: float) -> None:
        self._memory_s, self._step_s = memory_s, step_s
        self._mean: Floats | float = 0.0
        self._t = -np.inf

    def add(self, t: float, row: Floats) -> Floats:
        # Through a gap the old evidence fades, and one window does not make up for it.
        share = 1 - exp(-self._step_s / self._memory_s)
        self._mean = mean = self._mean * exp((self._t - t) / self._memory_s) + share * row
        self._t = t
        return mean


def evidence_of(outputs: Tensors) -> Floats:
    """A row for each window: seven log probabilities, then the embedding."""
    return np.concatenate([np.log(outputs["level7"] + 1e-4), outputs["embedding"]], 1)


def log_belief(evidence: Floats, expected: Floats, has_f: Floats, weights: Weights) -> Floats:
    record = np.where(has_f, weights.record, weights.record_without_f)[..., None]
    return weights.model * evidence[..., :7] + record * np.log(expected + 1e-4)


def normalised(logits: Floats, levels: tuple[int, ...] = Weights.levels) -> Floats:
    shares = np.exp(logits - logits.max(-1, keepdims=True)) * _among(tuple(levels)) + 1e-12
    return shares / shares.sum(-1, keepdims=True)


@cache
def _among(levels: tuple[int, ...]) -> Floats:
    return np.isin(LEVELS, levels).astype(float)


def confidence(probability: Floats | float, weights: Weights) -> Floats:
    odds = np.log((probability + 1e-6) / (1 - probability + 1e-6))
    return 1 / (1 + np.exp(-weights.slope * odds - weights.offset))

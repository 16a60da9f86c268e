"""What a model says of a study's windows. In numpy alone, for fitting an operator on the Pi."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from edge.bundle import Bundle
from edge.events import Floats
from edge.trust.belief import Evidence, Weights, confidence, evidence_of, log_belief
from edge.trust.estimator import weights_of
from edge.trust.inputs import trained_masks
from edge.trust.levels import decide
from export.dataset import EVERY_S, Examples


class Said(NamedTuple):
    beliefs: Floats
    level3: NDArray[np.int64]
    level7: NDArray[np.int64]
    confidence: Floats

    @classmethod
    def of(cls, beliefs: Floats, weights: Weights = Weights()) -> "Said":  # noqa: B008
        level3, level7, probability = map(np.array, zip(*map(decide, beliefs), strict=True))
        return cls(beliefs, level3, level7, confidence(probability.clip(0, 1), weights))


def running_evidence(all_: Examples, rows: Floats, memory_s: float) -> Floats:
    evidence = Evidence(memory_s, EVERY_S)
    return np.array([evidence.add(t, row) for t, row in zip(all_.t.tolist(), rows, strict=True)])


def run_bundle(bundle: Bundle, all_: Examples) -> tuple[Floats, Floats]:
    """For each window, the belief's logits and the running embedding, as the Pi would have them."""
    inputs = {
        **all_.inputs,
        **{name: all_.inputs[name] * mask for name, mask in trained_masks(bundle.inputs).items()},
    }
    weights = weights_of(bundle)
    evidence = running_evidence(
        all_, np.concatenate([evidence_of(row) for row in bundle.model.each(inputs)]), weights.memory_s
    )
    return log_belief(evidence, all_.expected, inputs["present"][:, -1], weights), evidence[:, 7:]


def last_of_each_rating(all_: Examples) -> NDArray[np.int64]:
    """The window at which each rating's step closed, which is the last of its first unbroken run."""
    ends = np.flatnonzero((all_.rating != np.append(all_.rating[1:], -1)) & (all_.rating >= 0))
    return np.sort(ends[np.unique(all_.rating[ends], return_index=True)[1]])

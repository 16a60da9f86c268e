"""Runs the Pi's belief filter over a study's windows, and fits its weights."""

from dataclasses import replace

import numpy as np
from scipy.optimize import minimize

from edge.events import Floats
from edge.trust.belief import Weights, confidence, evidence_of, log_belief, normalised
from edge.trust.levels import three
from export.beliefs import Said, last_of_each_rating, running_evidence
from export.dataset import Examples, class_weights

# Any longer, and a real drop in trust would take too long to show.
_MEMORIES_S = (1.0, 2.5, 5.0)


def fit_weights(all_: Examples, seven: Floats, without_f: Floats | None = None) -> Weights:
    """`seven` must come from models that had not seen these people, as must their answers with F masked."""
    rated = all_.levels > 0
    forms = [(seven, all_.has("risk"))] + ([] if without_f is None else [(without_f, np.zeros(len(all_)))])
    level3, expected = np.tile(all_.level3[rated], len(forms)), np.tile(all_.expected[rated], (len(forms), 1))
    has_f = np.concatenate([flags[rated] for _, flags in forms])
    shares, plain = class_weights(level3), Weights(levels=tuple(sorted(set(all_.levels[rated].tolist()))))

    def weighted(figures: Floats) -> Weights:
        model, record, alone = figures.tolist()
        return replace(plain, model=model, record=record, record_without_f=alone)

    def loss(figures: Floats, evidence: Floats) -> float:
        belief = normalised(log_belief(evidence, expected, has_f, weighted(figures)), plain.levels)
        return float(-shares @ np.log(three(belief)[np.arange(len(level3)), level3 - 1]) / len(level3))

    fits = {}
    for memory in _MEMORIES_S:
        evidence = np.concatenate([running_evidence(all_, _rows(form), memory)[rated] for form, _ in forms])
        # A model that has learnt nothing keeps a little weight, so its levels still show, with no confidence.
        fits[memory] = minimize(loss, [1, 0.1, 0.3], (evidence,), bounds=[(0.05, 4), (0, 1), (0, 1)])
    memory = min(fits, key=lambda memory: fits[memory].fun)
    weights = replace(weighted(fits[memory].x.round(4)), memory_s=memory)

    last = last_of_each_rating(all_)
    said = filtered(all_, seven, weights)
    right, sure = said.level3[last] == all_.level3[last], three(said.beliefs[last]).max(1)

    def misfit(pair: Floats) -> float:
        p = confidence(sure, replace(weights, slope=pair[0], offset=pair[1])).clip(1e-6, 1 - 1e-6)
        return float(-np.log(np.where(right, p, 1 - p)).sum() + (pair[0] - 1) ** 2 + pair[1] ** 2)

    slope, offset = minimize(misfit, [1, 0], bounds=[(0, 3), (-3, 3)]).x.round(4).tolist()
    return replace(weights, slope=slope, offset=offset)


def filtered(all_: Examples, seven: Floats, weights: Weights) -> Said:
    evidence = running_evidence(all_, _rows(seven), weights.memory_s)
    return Said.of(
        normalised(log_belief(evidence, all_.expected, all_.has("risk"), weights), weights.levels),
        weights,
    )


def _rows(seven: Floats) -> Floats:
    return evidence_of({"level7": seven, "embedding": seven[:, :0]})

"""What a model has to beat. Each learns from some windows, and gives probabilities for others."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.linear_model import LogisticRegression

from edge.events import Floats
from edge.tower.risk import COLLAPSED
from edge.trust.inputs import CONDUCT_FROM_REST, FROM_REST, MEMBERS
from export.dataset import Examples, class_weights

Predict = Callable[[Examples], Floats]
Learner = Callable[[Examples], Predict]


def majority(train: Examples) -> Predict:
    shares = np.bincount(train.labelled().levels - 1, minlength=7) / np.count_nonzero(train.levels)
    return lambda all_: np.tile(shares, (len(all_), 1))


def _performance(all_: Examples, train: Examples) -> Floats:
    """The collaboration's: F and the run of outcomes."""
    risk = all_.inputs["risk"] * all_.has("risk")[:, None]
    sizes = np.log1p(risk.clip(0) / 10)
    latest = np.take_along_axis(sizes, (risk >= 0).sum(1, keepdims=True) - 1, 1)
    return np.c_[latest, sizes.max(1), (risk >= 0).mean(1), (risk == COLLAPSED).any(1), 3 * all_.expected]


def _schedule(all_: Examples, train: Examples) -> Floats:
    """Which task and which step it is."""
    which = all_.difficulty[:, None] == np.unique(train.difficulty)
    return np.c_[which, which * all_.step[:, None] / 10]


def _blind(parts: list[Callable[[Examples, Examples], Floats]], train: Examples) -> Predict:
    """If this does as well, the body has told us nothing."""
    return _fitted(
        LogisticRegression(max_iter=500), lambda all_: np.hstack([part(all_, train) for part in parts]), train
    )


def boosted_trees(train: Examples) -> Predict:
    """On the classic features, less the rest baseline."""

    def features(all_: Examples) -> Floats:
        worn = (all_.inputs["context"] * (all_.inputs["known"][:, :-1] @ MEMBERS))[:, FROM_REST > 0]
        return np.c_[worn, all_.inputs["conduct"][:, CONDUCT_FROM_REST > 0]] if train.watched else worn

    trees = HistGradientBoostingClassifier(
        max_iter=40, max_depth=3, min_samples_leaf=100, early_stopping=False
    )
    return _fitted(trees, features, train)


# These know nothing of the body. A model is calibrated only if it beats each of them.
BLIND: dict[str, Learner] = {
    "majority": majority,
    "cp_alone": partial(_blind, [_performance]),
    "schedule_alone": partial(_blind, [_schedule]),
    "cp_and_schedule": partial(_blind, [_performance, _schedule]),
}
BASELINES: dict[str, Learner] = BLIND | {"boosted_trees": boosted_trees}


def _fitted(classifier: Any, features: Callable[[Examples], Floats], train: Examples) -> Predict:
    rated = train.labelled()
    if len(set(rated.levels)) < 2:
        return majority(train)
    classifier.fit(features(rated), rated.levels, sample_weight=class_weights(rated.level3))
    return partial(_seven, classifier, features)


def _seven(classifier: Any, features: Callable[[Examples], Floats], all_: Examples) -> Floats:
    shares = np.zeros((len(all_), 7))
    shares[:, classifier.classes_ - 1] = classifier.predict_proba(features(all_))
    return shares

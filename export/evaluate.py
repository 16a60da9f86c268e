"""Honest scores: every figure is of people whom the model had not seen."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from operator import methodcaller
from typing import Any

import numpy as np
from numpy.typing import NDArray
from tqdm import tqdm

from edge.errors import UserError
from edge.events import Floats
from export import LEAST_PEOPLE, metrics
from export.baselines import BASELINES, BLIND, Learner
from export.beliefs import Said
from export.dataset import Examples, folds
from export.filtering import filtered, fit_weights

Folds = list[NDArray[np.bool_]]
_PARTS = {"ecg": "heart", "gsr": "skin", "emg": "muscle", "cp": "risk"}  # the paper's names, and ours
_TABLES = {
    "I": ["emg", "gsr", "ecg", "cp", "ecg gsr emg", "ecg gsr emg cp"],
    "II": [
        "ecg cp",
        "gsr cp",
        "emg cp",
        "ecg gsr cp",
        "ecg emg cp",
        "gsr emg cp",
        "ecg gsr",
        "ecg emg",
        "gsr emg",
    ],
    "IV": ["ecg gsr emg cp", "ecg gsr emg"],
}


def person_folds(all_: Examples, count: int | None, seed: int) -> Folds:
    """Unless told: each person in turn for up to ten people, and otherwise fifths."""
    return folds(all_, count or (10 if len(set(all_.people[all_.levels > 0])) <= 10 else 5), seed)


def out_of_fold(
    all_: Examples,
    learner: Learner,
    split: Folds,
    views: Mapping[str, Callable[[Examples], Examples]] | None = None,
) -> dict[str, Floats]:
    """Each window's probabilities, by the other folds' model: as it is, under "", and in each view."""
    seen: dict[str, Callable[[Examples], Examples]] = {"": lambda same: same, **(views or {})}
    seven = {name: np.full((len(all_), 7), 1 / 7) for name in seen}
    for fold in tqdm(split, desc="folds", leave=False, disable=None):
        predict, held = learner(all_.take(~fold)), all_.take(fold)
        for name, view in seen.items():
            seven[name][fold] = predict(view(held))
    return seven


def through_filter(all_: Examples, seven: Floats, split: Folds) -> Said:
    """Each fold with the filter's few weights fitted on the other folds' answers and ratings."""
    said = Said.of(seven.copy())
    for fold in split:
        own = filtered(all_.take(fold), seven[fold], fit_weights(all_.take(~fold), seven[~fold]))
        for whole, part in zip(said, own, strict=True):
            whole[fold] = part
    return said


def beside_baselines(all_: Examples, models: dict[str, Said], split: Folds) -> dict[str, Any]:
    """The scores of the models, of which the first is the one on trial, and of every baseline."""
    baselines = {name: Said.of(out_of_fold(all_, learner, split)[""]) for name, learner in BASELINES.items()}
    gains = {
        name: metrics.gain(all_, next(iter(models.values())), other) for name, other in baselines.items()
    }
    rated = all_.labelled()
    return {
        "split": "participant",
        "people": (people := len(set(rated.people))),
        "ratings": len(set(rated.rating)),
        "windows": len(rated),
        "folds": len(split),
        "models": {name: metrics.score(all_, said) for name, said in (models | baselines).items()},
        "gain_over": gains,
        "beats_baselines": people >= LEAST_PEOPLE and all(gains[name][0] > 0 for name in BLIND),
    }


def shuffled(all_: Examples, seed: int) -> Examples:
    """Each rating with another's level. Whatever still scores above chance is a leak."""
    levels = np.zeros(all_.rating.max() + 2, np.int64)
    levels[all_.rating] = all_.levels
    levels[:-1] = np.random.default_rng(seed).permutation(levels[:-1])
    return replace(all_, levels=levels[all_.rating])


def conduct_views(all_: Examples) -> dict[str, Callable[[Examples], Examples]]:
    """Face, motion and both, with nothing worn and without F, as far as the study has them."""
    had = [name for name in ("face", "motion") if all_.has(name).any()]
    return {
        " and ".join(names): methodcaller("only", *names)
        for names in (*([name] for name in had), had)
        if names
    }


def paper_views(all_: Examples) -> dict[str, Callable[[Examples], Examples]]:
    """Those of the paper's combinations of signals that this study has."""
    had = [name for name, part in _PARTS.items() if all_.has(part).any()]
    if not set(had) - {"cp"}:
        raise UserError(
            "the paper's tables are of ECG, GSR and EMG, which this study lacks; leave out --tables"
        )
    rows = [row for table in _TABLES.values() for row in table if set(row.split()) <= set(had)]
    rows += [" ".join(had), " ".join(had).removesuffix(" cp")]
    return {row: methodcaller("only", *row.split()) for row in rows if row != "cp"}


def paper_tables(
    all_: Examples,
    name: str,
    learner: Learner,
    seven: dict[str, Floats],
    peers: dict[str, Learner],
    split: Folds,
    seed: int,
) -> dict[str, dict[str, Any]]:
    """Tables I to IV, on single windows as in the paper. `seven` is the model in `paper_views`."""

    def row(probabilities: Floats) -> dict[str, Any]:
        scores = metrics.score(all_, Said.of(probabilities))
        return {key: [scores[key], scores["sd"][key]] for key in ("accuracy3", "f1", "accuracy7", "f1_7")}

    rows = {view: row(probabilities) for view, probabilities in seven.items()}
    if all_.has("risk").any():
        rows["cp"] = row(out_of_fold(all_, BASELINES["cp_alone"], split)[""])
    body = max((view for view in seven if "cp" not in view), key=len)
    whole = [view for view in (f"{body} cp", body) if view in rows]
    tables = {
        number: {
            view: rows[view] for view in dict.fromkeys([*views, *whole * (number != "II")]) if view in rows
        }
        for number, views in _TABLES.items()
    }
    others = {peer: row(out_of_fold(all_, learn, split)[""]) for peer, learn in peers.items()}
    # The same person, and near copies of the same window, on both sides: what a careless split would claim.
    lots = np.random.default_rng(seed).integers(3, size=len(all_))
    leaky = row(out_of_fold(all_, learner, [lots == lot for lot in range(3)])[""])
    return {
        "I": tables["I"],
        "II": tables["II"],
        "III": others | {name: rows[""]},
        "IV": tables["IV"],
        "leaky": {f"{name}, LEAKY split by window": leaky, f"{name}, split by person": rows[""]},
    }

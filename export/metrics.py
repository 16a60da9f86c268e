"""Scores. Each is taken person by person, and its interval comes from people, never windows."""

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy import stats
from sklearn.metrics import confusion_matrix, f1_score, recall_score, roc_auc_score

from edge.events import Floats
from edge.trust.fitting import Levels
from export.beliefs import Said, last_of_each_rating
from export.dataset import EVERY_S, Examples

_DRAWS = 2000
_BINS = 10
MEANS = ("accuracy3", "balanced3", "f1", "accuracy7", "f1_7", "false_interventions_per_hour")


def by_person(all_: Examples, said: Said) -> Floats:
    """A row for each person, with a column for each of MEANS."""
    rows = []
    for person in np.unique(all_.people[all_.levels > 0]):
        mine = (all_.people == person) & (all_.levels > 0)
        true3, got3, true7, got7 = all_.level3[mine], said.level3[mine], all_.levels[mine], said.level7[mine]
        # Each time that it turns to low, and so slows the robot, while the person's trust is not low.
        needless = np.count_nonzero((got3[1:] == 1) & (got3[:-1] != 1) & (true3[1:] != 1))
        hours = len(true3) * EVERY_S / 3600
        rows.append(
            [
                (true3 == got3).mean(),
                _macro(recall_score, true3, got3),
                _macro(f1_score, true3, got3),
                (true7 == got7).mean(),
                _macro(f1_score, true7, got7),
                needless / hours,
            ]
        )
    return np.array(rows)


def score(all_: Examples, said: Said) -> dict[str, Any]:
    each, last = by_person(all_, said), last_of_each_rating(all_)
    people = np.unique(all_.people[all_.levels > 0])
    draws = _draws(len(people))
    scores = dict(zip(MEANS, each.mean(0), strict=True))
    drawn = dict(zip(MEANS, (draws @ each / len(people)).T, strict=True))

    # Calibration, once for each rating: the gap between confidence and being right, in ten bins.
    gaps = np.zeros((len(people), _BINS))
    who, sure = people.searchsorted(all_.people[last]), said.confidence[last]
    np.add.at(
        gaps,
        (who, np.minimum(sure * _BINS, _BINS - 1).astype(int)),
        sure - (said.level3[last] == all_.level3[last]),
    )
    scores["calibration_error"] = np.abs(gaps.sum(0)).sum() / len(last)
    drawn["calibration_error"] = np.abs(draws @ gaps).sum(1) / (
        draws @ np.bincount(who, minlength=len(people))
    )

    if aucs := _aucs(all_, said):
        scores["auc"] = np.mean(aucs)

    delays, whose = _delays(all_, said)
    if len(delays):
        scores["transitions_followed"] = np.isfinite(delays).mean()
    if len(followed := np.flatnonzero(np.isfinite(delays))):
        scores["transition_delay_s"] = np.median(delays[followed])
        counts = draws[:200, people.searchsorted(whose[followed])]
        drawn["transition_delay_s"] = np.array(
            [np.median(delays[followed].repeat(row)) for row in counts if row.any()]
        )

    rated = all_.levels > 0
    return {
        **{name: round(float(value), 4) for name, value in scores.items()},
        "intervals": {
            name: np.quantile(values, [0.025, 0.975]).round(4).tolist() for name, values in drawn.items()
        },
        "sd": dict(zip(MEANS, each.std(0).round(4).tolist(), strict=True)),
        "confusion3": confusion_matrix(all_.level3[rated], said.level3[rated], labels=range(1, 4)).tolist(),
        "confusion7": confusion_matrix(all_.levels[rated], said.level7[rated], labels=range(1, 8)).tolist(),
    }


def gain(all_: Examples, said: Said, other: Said) -> list[float]:
    """The 95% interval of how much better its balanced accuracy is, on the same people."""
    at = MEANS.index("balanced3")
    gains = by_person(all_, said)[:, at] - by_person(all_, other)[:, at]
    return interval(gains)


def interval(each: Floats) -> list[float]:
    """Of the mean over people, at 95%, by Student's t. Drawing among eight would make it too narrow."""
    margin = stats.t.ppf(0.975, len(each) - 1) * stats.sem(each) if len(each) > 1 else 1.0
    return [round(float(each.mean() + side * margin), 4) for side in (-1, 1)]


def _draws(people: int) -> Levels:
    """How often each person is in each draw."""
    return np.random.default_rng(0).multinomial(people, np.full(people, 1 / people), _DRAWS)


def _macro(score: Callable[..., float], true: Levels, got: Levels) -> float:
    """The mean over the classes that are present."""
    return score(true, got, labels=np.unique(true), average="macro")


def _aucs(all_: Examples, said: Said) -> list[float]:
    """High against low, for each person who rated both. Pooled, it would rank their folds' models too."""
    ends, high = (all_.levels > 0) & (all_.level3 != 2), all_.level3 == 3
    leaning = said.beliefs[:, 4:].sum(1) - said.beliefs[:, :3].sum(1)
    each = (ends & (all_.people == person) for person in np.unique(all_.people[ends]))
    return [roc_auc_score(high[mine], leaning[mine]) for mine in each if len(set(high[mine])) == 2]


def _delays(all_: Examples, said: Said) -> tuple[Floats, Any]:
    """For each change of the three-level rating, the seconds until the model agrees, if it does.

    A change to a level that the model was already giving says nothing of its speed, and is left out.
    """
    rated = all_.levels > 0
    true, got, people, t = all_.level3[rated], said.level3[rated], all_.people[rated], all_.t[rated]
    breaks = np.diff(t) > 3600
    starts = np.flatnonzero((np.diff(true) != 0) | breaks) + 1
    changes = [
        (start, end)
        for start, end in zip(starts, [*starts[1:], len(true)], strict=False)
        if not breaks[start - 1] and got[start - 1] != true[start]
    ]
    agreed = [np.flatnonzero(got[start:end] == true[start]) for start, end in changes]
    return np.array([at[0] * EVERY_S if len(at) else np.inf for at in agreed]), people[
        [start for start, _ in changes]
    ]

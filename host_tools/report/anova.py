"""Do the difficulties differ? The paper's one-way ANOVA, and its repeated-measures form."""

from statistics import fmean
from typing import Any

import numpy as np
from scipy import stats

# By person, then by difficulty.
Scores = dict[str, dict[str, float]]
_TINY = 1e-12


def summary(scores: Scores, levels: list[str]) -> dict[str, Any]:
    """A test is None where the data cannot support it."""
    groups = {level: [own[level] for own in scores.values() if level in own] for level in levels}
    groups = {level: group for level, group in groups.items() if group}
    complete = [[own[level] for level in groups] for own in scores.values() if own.keys() >= groups.keys()]
    return {
        "by_difficulty": {level: _describe(group) for level, group in groups.items()},
        "one_way": one_way(list(groups.values())),
        "repeated": repeated(complete),
    }


def one_way(groups: list[list[float]]) -> dict[str, float] | None:
    """One score for each person and difficulty, taken as if all were of different people."""
    within = sum(len(group) * float(np.var(group)) for group in groups)
    df1, df2 = len(groups) - 1, sum(map(len, groups)) - len(groups)
    if df1 < 1 or df2 < 1 or within < _TINY:
        return None
    f, p = map(float, stats.f_oneway(*groups))
    return {"F": f, "df1": df1, "df2": df2, "p": p, "eta2": f * df1 / (f * df1 + df2)}


def repeated(rows: list[list[float]]) -> dict[str, float] | None:
    """Each person against themselves. `p_corrected` is Greenhouse and Geisser's."""
    table = np.array(rows)
    if table.ndim != 2 or min(table.shape) < 2:
        return None
    people, levels = table.shape
    residuals = table - table.mean(0) - table.mean(1, keepdims=True) + table.mean()
    effect, error = people * float(((table.mean(0) - table.mean()) ** 2).sum()), float((residuals**2).sum())
    if error < _TINY:
        return None
    df1, df2 = levels - 1, (levels - 1) * (people - 1)
    f = effect / df1 / (error / df2)
    epsilon = error**2 / (df1 * float(((residuals.T @ residuals) ** 2).sum()))
    return {
        "F": f,
        "df1": df1,
        "df2": df2,
        "p": float(stats.f.sf(f, df1, df2)),
        "epsilon": epsilon,
        "p_corrected": float(stats.f.sf(f, epsilon * df1, epsilon * df2)),
        "eta2": effect / (effect + error),
        "people": people,
    }


def _describe(group: list[float]) -> dict[str, float | None]:
    count = len(group)
    sd = float(np.std(group, ddof=1)) if count > 1 else None
    margin = None if sd is None else float(stats.t.ppf(0.975, count - 1)) * sd / count**0.5
    return {"people": count, "mean": fmean(group), "sd": sd, "margin": margin}

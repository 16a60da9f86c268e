"""Where things go in the report's drawings. The template turns these numbers into SVG."""

from collections.abc import Callable
from itertools import groupby
from typing import Any

from host_tools.report.anova import Scores
from host_tools.report.tasks import Task, latest_risk

Scale = Callable[[float], float]


def _scale(low: float, high: float, start: float, end: float) -> Scale:
    return lambda value: round(start + (value - low) / (high - low) * (end - start), 1)


def _points(pairs: list[tuple[float, float]]) -> str:
    return " ".join(f"{x},{y}" for x, y in pairs)


def by_difficulty(scores: Scores, described: dict[str, Any]) -> dict[str, Any]:
    """A thin line for each person, under the mean and its 95% interval."""
    values = [score for own in scores.values() for score in own.values()]
    seven = all(1 <= value <= 7 for value in values)
    low, high = (1.0, 7.0) if seven else (min(0, *values), max(100 if max(values) > 21 else 21, *values))
    y, place = _scale(low, high, 215, 10), _scale(-0.5, len(described) - 0.5, 40, 430)
    x = {level: place(at) for at, level in enumerate(described)}
    means = []
    for level, own in described.items():
        ends = [y(min(high, max(low, own["mean"] + side * (own["margin"] or 0)))) for side in (-1, 1)]
        means.append({"name": level, "x": x[level], "y": y(own["mean"]), "ends": ends})
    count = 6 if seven else 4
    ticks = [low + (high - low) * at / count for at in range(count + 1)]
    return {
        "ticks": [(f"{tick:.3g}", y(tick)) for tick in ticks],
        "people": [[(x[level], y(own[level])) for level in x if level in own] for own in scores.values()],
        "means": means,
    }


def timeline(task: Task, most_risk: float) -> dict[str, Any]:
    """Each rating over the step that it closes, the estimates that were sent, and F at each block."""
    x, y = _scale(task.start, task.end, 24, 296), _scale(1, 7, 92, 8)
    height = _scale(0, most_risk, 1, 30)
    rated, since = [], task.start
    for rating in task.ratings:
        rated += [(x(since), y(rating.score)), (x(rating.t), y(rating.score))]
        since = rating.t
    known = [list(run) for there, run in groupby(task.estimates, lambda each: each[1] > 0) if there]
    return {
        "task": task,
        "ticks": [(level, y(level)) for level in (1, 4, 7)],
        "rated": _points(rated),
        "estimated": [_points([(x(t), y(level)) for t, level in run]) for run in known],
        "bars": [
            (
                x(min(placement.t, task.end)),
                None if placement.collapsed else height(latest_risk(placement, vector)),
            )
            for placement, vector in task.placements
        ],
        "seconds": round(task.end - task.start),
    }

"""Fits how trust answers a robot's success and failure, on people's ratings after watching each."""

from pathlib import Path

import numpy as np
from scipy.optimize import least_squares

from edge.events import Floats
from edge.formats.table import Table


def read_ratings(path: Path) -> tuple[Floats, Floats]:
    """Successes and ratings, each with a row for a person and a column for a step."""
    table = Table.with_columns(path, "participant", "step", "observed_success", "trust")
    rows = sorted(
        [float(cells[name]) for name in ("participant", "step", "observed_success", "trust")]
        for _, cells in table.records()
    )
    steps = np.array(rows).reshape(len({row[0] for row in rows}), -1, 4)
    return steps[..., 2], steps[..., 3]


def fit(success: Floats, trust: Floats) -> dict[str, float]:
    """The figures of `edge.trust.record.Response`."""
    before, change, good = trust[:, :-1].ravel(), np.diff(trust).ravel(), success[:, 1:].ravel() > 0
    # After OPTIMo: a step toward the top of the scale or the bottom, with normal noise.
    room = np.where(good, 7 - before, 1 - before)
    gain, loss = (float(room[side] @ change[side] / (room[side] @ room[side])) for side in (good, ~good))
    spread = float(np.std(change - room * np.where(good, gain, loss)))

    # The Beta model, in units of one success.
    def misfit(weights: Floats) -> Floats:
        a, b = weights[0] + success.cumsum(1), weights[1] + weights[2] * (1 - success).cumsum(1)
        return (1 + 6 * a / (a + b) - trust).ravel()

    a, b, failure = least_squares(misfit, [1, 1, 1], bounds=(0, np.inf)).x.tolist()
    return {"gain": gain, "loss": loss, "spread": spread, "a": a, "b": b, "failure": failure}

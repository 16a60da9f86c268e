"""Fits one operator's head on the bundle's belief and embedding, in numpy alone."""

import numpy as np
from numpy.typing import NDArray

from edge.events import Floats
from edge.trust.belief import TILT, normalised
from edge.trust.levels import three

Levels = NDArray[np.int64]
LEAST_RATINGS = 10
# How far each part may stray from the bundle as it is: its sharpness, the person's bias, and all of
# the embedding together. With ten ratings the last barely moves.
_SHARPNESS, _BIAS, _EMBEDDING = 0.4, 2.0, 1.0
_FOLDS = 5


def apply_head(head: Floats, logits: Floats, embedding: Floats) -> Floats:
    """A head sharpens the belief, and tilts it up or down the scale."""
    return head[0] * logits + (head[1] + embedding @ head[2:])[..., None] * TILT


def fit_head(logits: Floats, embeddings: Floats, levels: Levels) -> Floats:
    """A row for each rating. Newton's method on a multinomial logit with a normal prior."""
    centre, spread = embeddings.mean(0), embeddings.std(0).mean() + 1e-6
    tilts = np.c_[np.ones(len(levels)), (embeddings - centre) / spread]
    design = np.concatenate(
        [logits[..., None], TILT[:, None] * tilts[:, None]], -1
    )  # ratings, levels, weights
    width = embeddings.shape[1]
    prior = np.r_[1.0, np.zeros(width + 1)]
    precision = np.r_[_SHARPNESS**-2, _BIAS**-2, np.full(width, width / _EMBEDDING**2)]
    head, given = prior.copy(), design[np.arange(len(levels)), levels - 1]
    for _ in range(40):
        shares = normalised(design @ head)
        mean = np.einsum("nk,nkw->nw", shares, design)
        spreads = ((design - mean[:, None]) * np.sqrt(shares)[..., None]).reshape(-1, len(head))
        step = np.linalg.solve(
            spreads.T @ spreads + np.diag(precision), (given - mean).sum(0) - precision * (head - prior)
        )
        head += step / max(1.0, np.abs(step).max())
    weights = head[2:] / spread
    return np.r_[max(head[0], 0.0), head[1] - centre @ weights, weights]


def held_out(logits: Floats, embeddings: Floats, levels: Levels) -> tuple[Floats, Floats]:
    """For each rating, the beliefs of a head that did not fit it, and of the person's other ratings alone.

    Runs of ratings are left out together, since neighbours in time are alike.
    """
    fitted, usual = np.empty((len(levels), 7)), np.empty((len(levels), 7))
    for run in np.array_split(np.arange(len(levels)), _FOLDS):
        rest = np.setdiff1d(np.arange(len(levels)), run)
        head = fit_head(logits[rest], embeddings[rest], levels[rest])
        fitted[run] = normalised(apply_head(head, logits[run], embeddings[run]))
        usual[run] = (np.bincount(levels[rest] - 1, minlength=7) + 1 / 7) / (len(rest) + 1)
    return fitted, usual


def errors(beliefs: Floats, levels: Levels) -> Floats:
    """Each rating's Brier score over the three levels. It tells more from few ratings than right or wrong."""
    return (three(beliefs - np.eye(7)[levels - 1]) ** 2).sum(1)


def ratings_needed(gains: Floats) -> int | None:
    """How many more, at this rate, until the gain's 95% interval excludes zero. None if there is no gain."""
    count, mean = len(gains), float(gains.mean())
    if mean <= 0:
        return None
    centred = gains - mean
    alike = float(np.clip(centred[1:] @ centred[:-1] / (centred @ centred + 1e-12), 0, 0.9))
    # Ratings that are alike from one to the next are worth fewer. The first factor is Student's t.
    margin = (
        (1.96 + 2.8 / (count - 1)) * float(gains.std(ddof=1)) * np.sqrt((1 + alike) / (1 - alike) / count)
    )
    return max(0, int(np.ceil(count * (margin / mean) ** 2)) - count)

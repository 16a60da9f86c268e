"""Fits an operator's profile, and keeps it only if it proves better. No torch, so it runs on the Pi."""

import hashlib
from pathlib import Path
from typing import Any

import numpy as np

from edge.bundle import Bundle
from edge.errors import UserError
from edge.formats.profile import Profile, path_of, read_profile, write_profile
from edge.formats.recording import Recording, origin_of
from edge.trust import fitting
from edge.trust.belief import normalised
from edge.trust.estimator import weights_of
from export.beliefs import run_bundle
from export.dataset import examples

LEAST_RATINGS = 10
# Fewer new ratings than this cannot tell two profiles apart.
_LEAST_NEW = 3


def calibrate(recordings: list[Recording], trust: Bundle, folder: Path) -> dict[str, Any]:
    all_ = examples(recordings)
    rated = all_.levels > 0
    if "baseline" in trust.inputs and not (rated := rated & (all_.inputs["known"][:, -1] > 0)).any():
        raise UserError("no rating follows a rest baseline; record a rest of 20 s or more before the ratings")
    groups = [np.flatnonzero(rated & (all_.rating == number)) for number in np.unique(all_.rating[rated])]
    if len(groups) < LEAST_RATINGS:
        raise UserError(
            f"only {len(groups)} ratings have usable signals; collect {LEAST_RATINGS - len(groups)} more"
        )
    firsts = [group[0] for group in groups]
    if len(set(all_.level3[firsts])) < 2:
        raise UserError(
            "their ratings are all low, all medium or all high; collect some when they feel otherwise"
        )
    levels = all_.levels[firsts]
    logits, embeddings, expected = (
        np.array([values[group].mean(0) for group in groups])
        for values in (*run_bundle(trust, all_), all_.expected)
    )
    # By its signals, a rating is known again whatever file or folder it comes in.
    names = [
        hashlib.sha256(all_.inputs["context"][group[-1]].round(1).tobytes()).hexdigest()[:12]
        for group in groups
    ]

    operator = recordings[0].about.operator
    path = path_of(folder, operator)
    old = read_profile(path) if path.exists() else None
    old = old if old and old.bundle == trust.digest else None
    fitted, usual = fitting.held_out(logits, embeddings, levels)
    before = (
        normalised(fitting.apply_head(np.array(old.head), logits, embeddings))
        if old
        else normalised(logits, weights_of(trust).levels)
    )
    beliefs = {"new": fitted, "old": before, "usual": usual, "cp_alone": expected}
    errors = {name: fitting.errors(belief, levels) for name, belief in beliefs.items()}

    # The old one is judged only on ratings that it did not fit either.
    fresh = np.array([not old or name not in old.ratings for name in names])
    why = ""
    if fresh.sum() < _LEAST_NEW:
        why = f"the profile in use was fitted to these ratings; collect {_LEAST_NEW - fresh.sum()} more"
    elif errors["new"][fresh].mean() >= errors["old"][fresh].mean():
        why = "the new profile scores no better than what is in use"
    needs = [fitting.ratings_needed(errors[name] - errors["new"]) for name in ("usual", "cp_alone")]
    more = None if None in needs else max(filter(None, needs), default=0)
    origin = origin_of(recordings)
    scores = {
        name: round(float(own[fresh].mean() if fresh.any() else own.mean()), 4)
        for name, own in errors.items()
    }
    in_use = old
    if not why:
        head = fitting.fit_head(logits, embeddings, levels).tolist()
        in_use = Profile(operator, trust.digest, head, origin == "people" and more == 0, scores, names)
        write_profile(folder, in_use)
    return {
        "operator": operator,
        "origin": origin,
        "ratings": len(groups),
        "scores": scores,
        "saved": not why,
        "why": why,
        "path": str(path),
        "state": "calibrated" if in_use and in_use.calibrated else "provisional",
        "more_ratings": more,
    }

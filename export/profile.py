"""Fits an operator's profile, and keeps it only if it proves better. No torch, so it runs on the Pi."""

import hashlib
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from edge.bundle import Bundle
from edge.errors import UserError
from edge.events import Floats
from edge.formats.profile import Profile, path_of, profiles_in, theirs, write_profile
from edge.formats.recording import About, Recording, origin_of
from edge.names import person_key
from edge.trust import fitting
from edge.trust.belief import normalised
from edge.trust.estimator import weights_of
from edge.trust.fitting import LEAST_RATINGS
from export.beliefs import run_bundle
from export.dataset import examples

# Fewer new ratings than this cannot tell two profiles apart.
_LEAST_NEW = 3


class Rated(NamedTuple):
    """A row for each rating."""

    levels: fitting.Levels
    logits: Floats
    embeddings: Floats
    expected: Floats  # from the outcomes alone
    names: list[str]
    unseen: NDArray[np.bool_]  # by the bundle, in its training


def calibrate(recordings: list[Recording], trust: Bundle, folder: Path) -> dict[str, Any]:
    rated, operator, origin = _rated(recordings, trust), recordings[0].about.operator, origin_of(recordings)
    kept = theirs(profiles_in(folder), operator, trust.digest)
    path, old = next(iter(kept.items()), (path_of(folder, operator, trust.digest), None))
    errors = _errors(rated, trust, old)
    more = _ratings_needed(errors, rated.unseen)
    proven = origin == "people" and more == 0

    # The old one is judged only on ratings that it did not fit either.
    fresh = np.array([not old or name not in old.ratings for name in rated.names])
    scores = {
        name: round(float(own[fresh if fresh.any() else ~fresh].mean()), 4) for name, own in errors.items()
    }
    if old and old.calibrated and origin != "people":
        why = "the profile in use is calibrated, and these recordings are not of people"
    elif old and proven and not old.calibrated and not fresh.any():
        why = ""  # the same ratings, whose origin has been put right
    elif fresh.sum() < _LEAST_NEW:
        why = f"the profile in use has seen these ratings; a refit takes {_LEAST_NEW} new ones"
    else:
        why = "" if scores["new"] < scores["old"] else "the new profile scores no better than what is in use"

    in_use = old
    if not why:
        head = fitting.fit_head(rated.logits, rated.embeddings, rated.levels).tolist()
        path = write_profile(
            folder, in_use := Profile(operator, trust.digest, head, proven, scores, rated.names)
        )
    return {
        "operator": operator,
        "origin": origin,
        "ratings": len(rated.levels),
        "trained_on": int(np.count_nonzero(~rated.unseen)),
        "scores": scores,
        "saved": not why,
        "why": why,
        "path": str(path),
        "state": "calibrated" if in_use and in_use.calibrated else "provisional",
        "more_ratings": more,
    }


def _rated(recordings: list[Recording], trust: Bundle) -> Rated:
    all_ = examples(recordings)
    usable = all_.levels > 0
    if "baseline" in trust.inputs and not (usable := usable & (all_.has("baseline") > 0)).any():
        raise UserError("no rating follows a rest baseline; record a rest of 20 s or more before the ratings")
    groups = [np.flatnonzero(usable & (all_.rating == number)) for number in np.unique(all_.rating[usable])]
    if len(groups) < LEAST_RATINGS:
        raise UserError(
            f"only {len(groups)} ratings have usable signals; collect {LEAST_RATINGS - len(groups)} more"
        )
    lasts = [group[-1] for group in groups]
    if len(set(all_.level3[lasts])) < 2:
        raise UserError(
            "their ratings are all low, all medium or all high; collect some when they feel otherwise"
        )
    logits, embeddings, expected = (
        np.array([values[group].mean(0) for group in groups])
        for values in (*run_bundle(trust, all_), all_.expected)
    )
    # By its signals, a rating is known again whatever file or folder it comes in.
    signs = all_.inputs["context" if all_.inputs["context"].any() else "conduct"][lasts].round(1)
    names = [hashlib.sha256(row.tobytes()).hexdigest()[:12] for row in signs]
    unseen = np.array([not _trained_on(each.about, trust) for each in recordings])[all_.recording[lasts]]
    return Rated(all_.levels[lasts], logits, embeddings, expected, names, unseen)


def _trained_on(about: About, trust: Bundle) -> bool:
    """Whether it may have been. A session with no name, or a bundle that lists none, cannot tell."""
    trained = trust.manifest["trained_on"]
    if person_key(about.operator) not in {*trained["operators"]} - {*trained["held_out"]}:
        return False
    return not about.session or about.session in trained.get("sessions", [about.session])


def _errors(rated: Rated, trust: Bundle, old: Profile | None) -> dict[str, Floats]:
    fitted, usual = fitting.held_out(rated.logits, rated.embeddings, rated.levels)
    # The outcomes get a head too. Else knowing the person's bias would pass for reading their body.
    blind, _ = fitting.held_out(np.log(rated.expected + 1e-4), 0 * rated.embeddings, rated.levels)
    before = (
        normalised(fitting.apply_head(np.array(old.head), rated.logits, rated.embeddings))
        if old
        else normalised(rated.logits, weights_of(trust).levels)
    )
    beliefs = {"new": fitted, "old": before, "usual": usual, "cp_alone": blind}
    return {name: fitting.errors(belief, rated.levels) for name, belief in beliefs.items()}


def _ratings_needed(errors: dict[str, Floats], unseen: NDArray[np.bool_]) -> int | None:
    """How many more, until it beats both baselines on ratings that are new to the bundle. None for never."""
    if (missing := LEAST_RATINGS - int(unseen.sum())) > 0:
        return missing
    needs = [fitting.ratings_needed((errors[name] - errors["new"])[unseen]) for name in ("usual", "cp_alone")]
    return None if None in needs else max(need or 0 for need in needs)

"""Face, motion and both, each trained and scored on the very same folds of people."""

from typing import Any

import numpy as np
from tqdm import tqdm

from edge.events import Floats
from edge.formats.recording import Recording, origin_of
from export import metrics
from export.fusion.fit import fit, predict
from export.fusion.frames import Frames, by_phase
from export.fusion.model import HALVES

# What is trained, and the rows that it gives: each a name, and the halves that are shown.
_MODELS: dict[tuple[str, ...], dict[str, tuple[str, ...]]] = {
    ("face",): {"face": ("face",)},
    ("motion",): {"motion": ("motion",)},
    HALVES: {"both": HALVES, "both, without motion": ("face",), "both, without the face": ("motion",)},
}


def scored(
    recordings: list[Recording], encoder: str, folds: int, epochs: int | None, seed: int
) -> dict[str, Any]:
    phases, result = by_phase(recordings), {}
    people = np.random.default_rng(seed).permutation(
        np.unique(np.concatenate([each.people for each in phases.values()]))
    )
    groups = [people[at::folds] for at in range(min(folds, len(people)))]
    for phase, frames in phases.items():
        said = {name: np.zeros(len(frames)) for rows in _MODELS.values() for name in rows}
        for group in tqdm(groups, desc=phase, unit=" folds", disable=None):
            if (held := np.isin(frames.people, group)).any():
                for halves, rows in _MODELS.items():
                    model = fit(frames.take(~held), encoder, halves, epochs, seed)
                    for name, own in zip(
                        rows, predict(model, frames.take(held), list(rows.values())), strict=True
                    ):
                        said[name][held] = own
        result[phase] = {name: score(frames, own) for name, own in said.items()}
    return {
        "split": "participant",
        "origin": origin_of(recordings),
        "people": len(people),
        "folds": len(groups),
        "encoder": encoder,
        "phases": result,
    }


def score(frames: Frames, said: Floats) -> dict[str, Any]:
    """Accuracy is averaged over people, and its interval comes from drawing them."""
    high = said > 0.5
    each = np.array(
        [(high == frames.high)[frames.people == person].mean() for person in np.unique(frames.people)]
    )
    return {
        "accuracy": round(float(each.mean()), 4),
        "interval": metrics.interval(each),
        "auc": round(metrics.auc(frames.high, said), 4),
        "f1": round(2 * float((high & frames.high).sum() / max(1, high.sum() + frames.high.sum())), 4),
    }

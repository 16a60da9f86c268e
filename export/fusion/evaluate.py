"""Face, motion and both, each trained and scored on the very same folds of people."""

from typing import Any

import numpy as np
from sklearn.metrics import f1_score, roc_auc_score
from tqdm import tqdm

from edge.events import Floats
from edge.formats.recording import Recording, origin_of
from export import metrics
from export.dataset import dealt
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
    groups = dealt(np.concatenate([each.people for each in phases.values()]), folds, seed)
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
        "people": sum(map(len, groups)),
        "folds": len(groups),
        "encoder": encoder,
        "phases": result,
    }


def score(frames: Frames, said: Floats) -> dict[str, Any]:
    """Accuracy is averaged over people, and its interval is from their spread."""
    high = said > 0.5
    each = np.array(
        [(high == frames.high)[frames.people == person].mean() for person in np.unique(frames.people)]
    )
    return {
        "accuracy": round(float(each.mean()), 4),
        "interval": metrics.interval(each),
        "auc": round(float(roc_auc_score(frames.high, said)), 4),
        "f1": round(float(f1_score(frames.high, high, zero_division=0)), 4),
    }

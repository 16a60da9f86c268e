"""From a study to an int8 bundle of the published model for each task phase."""

from pathlib import Path
from typing import Any

import numpy as np
import torch

from edge import bundle
from edge.formats.recording import Recording, origin_of
from edge.runtime import Model, Tensors
from export import gate, tflite
from export.dataset import dealt
from export.fusion.evaluate import score
from export.fusion.fit import EPOCHS, fit
from export.fusion.frames import Frames, by_phase
from export.fusion.model import HALVES, SIDE

TOLERANCE = {"high": 0.03}
_CALIBRATION, _GATE = 48, 300
# The convolutions are all of the work.
_INT8 = dict.fromkeys(("CONV_2D", "MAX_POOL_2D"), ".*")


def train(
    recordings: list[Recording], out: Path, encoder: str, epochs: int | None, seed: int
) -> dict[str, dict[str, Any]]:
    """Returns each folder's name, with its manifest."""
    phases, rng, manifests = by_phase(recordings), np.random.default_rng(seed), {}
    gate.prepare()
    for phase, frames in phases.items():
        in_both = np.intersect1d(frames.people[frames.high], frames.people[~frames.high])
        held = np.isin(frames.people, dealt(in_both, 5, seed)[-1])
        seen, unseen = frames.take(~held), frames.take(rng.permutation(np.flatnonzero(held))[:_GATE])
        model = fit(seen, encoder, HALVES, epochs, seed).to(memory_format=torch.contiguous_format)
        calibration = _inputs(seen.take(rng.permutation(len(seen))[:_CALIBRATION]))
        reference = tflite.convert(model, calibration)
        int8 = tflite.quantize(reference, calibration, _INT8, per_channel=True)
        golden, tried = _golden(seen), _inputs(unseen)
        agreement = gate.check(int8, reference, tried, _same_class, golden, TOLERANCE)
        said = np.concatenate([row["high"].ravel() for row in Model(int8).each(tried)])
        manifests[name := phase.replace(" ", "-")] = manifest = {
            "kind": "fusion",
            "phase": phase,
            "model": {"name": "fusion", "encoder": encoder},
            "inputs": list(HALVES),
            "trained_on": {
                "origin": origin_of(recordings),
                "operators": sorted(set(frames.people.tolist())),
                "held_out": sorted(set(frames.people[held].tolist())),
                "epochs": epochs or EPOCHS,
                "seed": seed,
            },
            "scores": score(unseen, said) | {"agreement": agreement},
            "tolerance": TOLERANCE,
        }
        (out / name).mkdir()
        bundle.save(out / name, manifest, int8, reference, golden)
    return manifests


def _inputs(frames: Frames) -> Tensors:
    return {"face": frames.faces(), "motion": frames.motion, "present": np.ones((len(frames), 2), np.float32)}


def _golden(frames: Frames) -> Tensors:
    """Stripes, and a motion of the usual size. Nobody's face travels with the bundle."""
    stripes = np.broadcast_to((np.arange(SIDE) // 25 % 2 * 120.0 + 60)[:, None, None], (3, SIDE, SIDE, 3))
    inputs = {
        "face": stripes,
        "motion": np.tile(frames.motion.mean(0).round(1), (3, 1)),
        "present": np.array([(1, 1), (1, 0), (0, 1)]),
    }
    return {name: values.astype(np.float32) for name, values in inputs.items()}


def _same_class(wanted: list[Tensors], got: list[Tensors]) -> float:
    return float(np.mean([(a["high"] > 0.5) == (b["high"] > 0.5) for a, b in zip(wanted, got, strict=True)]))

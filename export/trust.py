"""From a study's recordings to a trust bundle."""

from dataclasses import asdict
from operator import methodcaller
from pathlib import Path
from typing import Any

import numpy as np

from edge import bundle
from edge.formats.recording import Recording, origin_of
from edge.runtime import Tensors
from edge.trust.belief import Weights
from edge.trust.inputs import FLAGS, KNOWN, PARTS, SIZES
from edge.trust.levels import decide
from export import evaluate, gate, metrics, tflite
from export.dataset import Examples, examples, folds, require_teachable, with_dropouts
from export.filtering import filtered, fit_weights
from export.fit import fit, learner, predict, recipe_for

TOLERANCE = {"level7": 0.02, "embedding": 0.08}
_CALIBRATION_WINDOWS = 256
_GATE_WINDOWS = 6000
# Only the Transformer's fully connected layers go to int8: quantising the rest breaks XNNPACK's graph into
# pieces, which is slower than float. Nor the keys and values made from F: their rounding error is the same
# for every patch, so it never averages out.
_INT8 = {"FULLY_CONNECTED": r"^(?!.*Attention_cross/[^;]*Linear_(key|value)).*Layer_"}


def train(recordings: list[Recording], out: Path, name: str, epochs: int | None, seed: int) -> dict[str, Any]:
    """Writes the bundle into the folder `out`, and returns its manifest."""
    all_, rng = examples(recordings), np.random.default_rng(seed)
    require_teachable(all_)
    gate.prepare()
    recipe = recipe_for(name, all_, epochs)
    if name != "default":
        all_ = all_.only("ecg", "gsr", "emg", "cp")
    held = folds(all_, 10 if name == "default" else 5, seed)[0]
    seen, unseen = all_.take(~held), all_.take(held)
    model = fit(recipe, seed, seen)

    if recipe.filtered:
        split = evaluate.person_folds(all_, 5, seed)
        views = {"body": methodcaller("only", "ecg", "gsr", "emg", "face", "motion")}
        seven, without_f = evaluate.out_of_fold(all_, learner(recipe, seed), split, views).values()
        weights = fit_weights(all_, seven, without_f)
        scores = evaluate.beside_baselines(all_, {name: evaluate.through_filter(all_, seven, split)}, split)
    else:  # too slow to train five more times, and published without a filter
        weights, rated = Weights(), unseen.labelled()
        scores = {"split": "participant", "people": len(set(rated.people)), "ratings": len(set(rated.rating))}
        scores["models"] = {name: metrics.score(unseen, filtered(unseen, predict(model, unseen), weights))}

    def sample(rows: Examples, count: int) -> Examples:
        return rows.take(rng.permutation(len(rows))[:count])

    def own(inputs: Tensors) -> Tensors:
        return {part: inputs[part] for part in model.INPUTS}

    calibration = own(with_dropouts(sample(seen, _CALIBRATION_WINDOWS), rng, recipe.waveforms))
    reference = tflite.convert(model.fold(), calibration)
    # tflite-runtime silently gets these layers wrong with a scale for each channel.
    int8 = tflite.quantize(reference, calibration, _INT8, per_channel=False)
    # Half as recorded and half with sensors missing, as on a Pi.
    trial = sample(unseen, _GATE_WINDOWS // 2)
    masked = with_dropouts(trial, rng)
    cases = {part: np.concatenate([trial.inputs[part], masked[part]]) for part in model.INPUTS}
    agreement = gate.check(int8, reference, cases, same_level, own(golden_inputs()), TOLERANCE)

    origin = origin_of(recordings)
    manifest = {
        "kind": "trust",
        "model": {"name": name, **asdict(model.config)},
        "inputs": [
            part
            for flags in model.INPUTS
            for part in FLAGS.get(flags, ())
            if seen.has(part)[seen.levels > 0].any()
        ],
        "belief": asdict(weights),
        "calibrated": origin == "people" and scores.get("beats_baselines", False),
        "trained_on": {
            "origin": origin,
            "operators": sorted(set(all_.people.tolist())),
            "held_out": sorted(set(unseen.people.tolist())),
            "sessions": sorted({each.about.session for each in recordings} - {""}),
            "epochs": recipe.passes(len(seen.labelled())),
            "seed": seed,
        },
        "scores": scores | {"agreement": agreement},
        "tolerance": TOLERANCE,
    }
    bundle.save(out, manifest, int8, reference, own(golden_inputs()))
    return manifest


def same_level(wanted: list[Tensors], got: list[Tensors]) -> float:
    """The share of windows with the same one of seven levels, and so of three."""
    return float(
        np.mean(
            [decide(a["level7"][0])[1] == decide(b["level7"][0])[1] for a, b in zip(wanted, got, strict=True)]
        )
    )


def golden_inputs() -> Tensors:
    """Made-up signals of the right sort: pulses, a slope and noise, with each input missing in turn."""
    rng = np.random.default_rng(0)
    count = len(PARTS) + 1
    t = np.arange(SIZES["ecg"]) / 125
    beat = (t * rng.uniform(1, 1.7, (count, 1))) % 1
    inputs = {
        "ecg": np.exp(-(((beat - 0.3) / 0.02) ** 2)) + 0.25 * np.exp(-(((beat - 0.6) / 0.08) ** 2)),
        "gsr": 5 + 0.2 * np.sin(t * rng.uniform(0.3, 1.5, (count, 1)) + rng.uniform(0, 6, (count, 1))),
        "emg_left": rng.normal(0, 0.03, (count, SIZES["emg_left"])),
        "emg_right": rng.normal(0, 0.03, (count, SIZES["emg_right"])),
        "risk": np.where(np.tri(count, SIZES["risk"], 2), rng.uniform(0, 40, (count, SIZES["risk"])), -1),
        "present": 1 - np.eye(count, len(PARTS)),
        "context": rng.normal(0, 1, (count, SIZES["context"])),
        "known": 1 - np.eye(count, len(KNOWN)),
        "conduct": rng.normal(0, 1, (count, SIZES["conduct"])),
        "observed": 1 - np.eye(count, SIZES["observed"]),
    }
    return {name: values.astype(np.float32) for name, values in inputs.items()}

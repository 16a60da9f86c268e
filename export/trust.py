"""From a study's recordings to a trust bundle."""

from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np

from edge import bundle
from edge.errors import UserError
from edge.formats.recording import Recording
from edge.runtime import Tensors
from edge.trust.inputs import PARTS, SIZES
from edge.trust.levels import decide, level3_of
from export import gate, tflite
from export.dataset import Examples, examples, split_by_person, with_dropouts
from export.fit import fit
from export.pptp import PPTP, Config

TOLERANCE = {"level7": 0.02, "embedding": 0.08}
_CALIBRATION_WINDOWS = 256
_GATE_WINDOWS = 6000
# Not the keys and values made from F: their rounding error is the same for every patch, so it never
# averages out, and with ten tokens they cost nothing in float.
_INT8_LAYERS = r"^(?!.*Attention_cross/[^;]*Linear_(key|value)).*Layer_"


def train(recordings: list[Recording], out: Path, config: Config, epochs: int, seed: int) -> dict[str, Any]:
    """Writes the bundle into the folder `out`, and returns its manifest."""
    rng = np.random.default_rng(seed)
    seen, unseen = split_by_person(examples(recordings), rng)
    if len(set(seen.levels)) < 2:
        raise UserError(f"every rating is {seen.levels[0]}; record tasks in which trust is higher and lower")
    gate.prepare()
    int8, reference = export(fit(seen, config, epochs, seed), seen, rng)

    # Half as recorded and half with sensors missing, as on a Pi.
    trial = unseen.take(rng.permutation(len(unseen))[: _GATE_WINDOWS // 2]).inputs
    masked = with_dropouts(trial, rng)
    cases = {name: np.concatenate([trial[name], masked[name]]) for name in trial}
    agreement = gate.check(int8, reference, cases, same_level, golden_inputs(), TOLERANCE)

    origins = {recording.about.origin for recording in recordings}
    manifest = {
        "kind": "trust",
        "model": {"name": "pptp", **asdict(config)},
        # A part that training never had is masked on the Pi, since the model cannot know what it means.
        "inputs": [part for at, part in enumerate(PARTS) if seen.inputs["present"][:, at].any()],
        "trained_on": {
            "origin": origins.pop() if len(origins) == 1 else "proxy",
            "operators": sorted(set(seen.people.tolist())),
            "windows": len(seen),
            "epochs": epochs,
            "seed": seed,
        },
        "scores": {
            "split": "participant",
            "operators": sorted(set(unseen.people.tolist())),
            "windows": len(unseen),
            "int8": scores(unseen, [level7(row) for row in gate.under_litert(int8, unseen.inputs)]),
            "majority": scores(
                unseen, [decide(np.bincount(seen.levels - 1, minlength=7) / len(seen))[1]] * len(unseen)
            ),
            "agreement": agreement,
        },
        "tolerance": TOLERANCE,
    }
    bundle.save(out, manifest, int8, reference, golden_inputs())
    return manifest


def export(model: PPTP, seen: Examples, rng: np.random.Generator) -> tuple[bytes, bytes]:
    """The int8 form and the float form.

    Only the Transformer's fully connected layers go to int8. They hold most of the weights, and
    quantising the rest breaks XNNPACK's graph into pieces, which is slower than float.
    tflite-runtime silently gets these layers wrong with a scale per channel, so it is per tensor.
    """
    calibration = with_dropouts(seen.take(rng.permutation(len(seen))[:_CALIBRATION_WINDOWS]).inputs, rng)
    reference = tflite.convert(model.fold(), calibration)
    return tflite.quantize(
        reference, calibration, {"FULLY_CONNECTED": _INT8_LAYERS}, per_channel=False
    ), reference


def same_level(wanted: list[Tensors], got: list[Tensors]) -> float:
    """The share of windows with the same one of seven levels, and so of three."""
    return float(np.mean([level7(a) == level7(b) for a, b in zip(wanted, got, strict=True)]))


def scores(truth: Examples, said: list[int]) -> dict[str, float]:
    """Each averaged over people. `balanced3` is over the classes that a person has."""
    true3 = np.array([level3_of(level) for level in truth.levels])
    right3, right7 = true3 == [level3_of(level) for level in said], truth.levels == said
    each = [
        (
            right3[mine].mean(),
            np.mean([right3[mine & (true3 == level)].mean() for level in set(true3[mine])]),
            right7[mine].mean(),
        )
        for mine in (truth.people == person for person in np.unique(truth.people))
    ]
    return dict(zip(("accuracy3", "balanced3", "accuracy7"), np.mean(each, 0).round(4).tolist(), strict=True))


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
    }
    return {name: values.astype(np.float32) for name, values in inputs.items()}


def level7(outputs: Tensors) -> int:
    return decide(outputs["level7"][0])[1]

# SPDX-License-Identifier: AGPL-3.0-only
"""From labelled pictures to a detector bundle."""

import shutil
import sys
import tempfile
from contextlib import redirect_stdout
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image, ImageDraw

from edge import bundle
from edge.errors import UserError
from edge.events import Floats
from edge.formats.csv_folder import read_about
from edge.formats.image import images_in, read_image
from edge.runtime import Model, Tensors
from edge.tower.detector import SIDE, decode, detect, matched, network_input
from export import gate, tflite
from export.detector.yolo import fit, label_of

TOLERANCE = {"distances": 0.15, "logits": 1.0}
_MOST_UNSEEN = 500
_CALIBRATION_IMAGES = 100
_GATE_IMAGES = 200
_INT8 = dict.fromkeys(
    ("CONV_2D", "ADD", "CONCATENATION", "MAX_POOL_2D", "PAD", "RESIZE_NEAREST_NEIGHBOR"), ".*"
)


def train(folder: Path, out: Path, epochs: int, seed: int) -> dict[str, Any]:
    """Writes the bundle into the folder `out`, and returns its manifest."""
    images = images_in(folder / "images") if (folder / "images").is_dir() else []
    if len(images) < 20:
        raise UserError(
            f"{folder}/images has {len(images)} pictures; give it thousands, as cotrust sim towers does"
        )
    labels = [read_labels(path) for path in images]
    # The last by name, since neighbours are often of one scene.
    split = len(images) - min(len(images) // 10, _MOST_UNSEEN)
    gate.prepare()
    with tempfile.TemporaryDirectory() as scratch, redirect_stdout(sys.stderr):
        network = fit(images[:split], epochs, seed, Path(scratch))

    calibration = _batch([read_image(path) for path in images[:_CALIBRATION_IMAGES]])
    reference = tflite.convert(network, calibration)
    int8 = tflite.quantize(reference, calibration, _INT8, per_channel=True)
    unseen = _batch([read_image(path) for path in images[split:][:_GATE_IMAGES]])
    agreement = gate.check(int8, reference, unseen, same_boxes, golden_inputs(), TOLERANCE)

    model, found = Model(int8), []
    for path, truth in zip(images[split:], labels[split:], strict=True):
        image = read_image(path)
        found += matched(truth * (image.size * 2), np.array(detect(model, image)).reshape(-1, 4))
    manifest = {
        "kind": "detector",
        "inputs": ["image"],
        "licence": "AGPL-3.0-only",
        "trained_on": {"origin": read_about(folder).origin, "images": split, "epochs": epochs, "seed": seed},
        "scores": {
            "images": len(images) - split,
            "found": round(float(np.mean(found)), 4),
            "agreement": agreement,
        },
        "tolerance": TOLERANCE,
    }
    bundle.save(out, manifest, int8, reference, golden_inputs())
    shutil.copy(Path(__file__).with_name("NOTICE"), out)
    return manifest


def read_labels(image: Path) -> Floats:
    """Boxes as corners, in shares of the picture."""
    path = label_of(image)
    try:
        rows = np.array([line.split() for line in path.read_text().splitlines() if line.strip()], float)
        rows = rows.reshape(len(rows), 5)
        if rows[:, 0].any() or not ((rows >= 0) & (rows <= 1)).all():
            raise ValueError
    except FileNotFoundError:
        raise UserError(f"{path} is missing; give each picture one, empty if it has no blocks") from None
    except ValueError:
        raise UserError(
            f"{path} is not YOLO boxes; make each line 0, then x y width height from 0 to 1"
        ) from None
    return np.hstack([rows[:, 1:3] - rows[:, 3:] / 2, rows[:, 1:3] + rows[:, 3:] / 2])


def same_boxes(wanted: list[Tensors], got: list[Tensors]) -> float:
    """The share of either's boxes that the other has too. With no boxes at all, nothing has been shown."""
    pairs = [(decode(a), decode(b)) for a, b in zip(wanted, got, strict=True)]
    return float(np.mean([hit for a, b in pairs for hit in matched(a, b) + matched(b, a)] or [False]))


def golden_inputs() -> Tensors:
    """A drawing of three blocks. Nobody's own photo travels with the bundle."""
    image = Image.new("RGB", (SIDE, SIDE), (200, 205, 210))
    for x, y in ((90, 180), (97, 140), (86, 100)):
        ImageDraw.Draw(image).rectangle((x, y, x + 39, y + 39), (190, 120, 60), (90, 55, 30))
    return _batch([image])


def _batch(images: list[Image.Image]) -> Tensors:
    return {"image": np.concatenate([network_input(image, 0, 0, max(image.size)) for image in images])}

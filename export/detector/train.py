# SPDX-License-Identifier: AGPL-3.0-only
"""From labelled pictures to a detector bundle: from nothing, or fine-tuned on photographs."""

import shutil
from functools import partial
from itertools import product
from math import ceil
from pathlib import Path
from typing import Any

import numpy as np
import torch
from PIL import Image, ImageDraw

from edge import bundle
from edge.errors import UserError
from edge.formats.csv_folder import read_about
from edge.formats.image import read_image
from edge.formats.labels import TRUTH
from edge.models import SHIPPED
from edge.runtime import Model, Tensors
from edge.tower.detector import network_input
from export import gate, tflite
from export.detector import photos
from export.detector.fit import BATCH, fit
from export.detector.scores import same_boxes, score
from export.detector.yolo import Network, RawHeads

WEIGHTS = "weights.npz"
TOLERANCE = {"distances": 0.15, "logits": 1.0}
# By default: passes over rendered pictures, and steps on photographs, however few they are.
_EPOCHS, _PHOTO_STEPS = 14, 1200
_CALIBRATION_IMAGES = 60
_GATE_IMAGES = 200
_OPERATIONS = (
    "CONV_2D DEPTHWISE_CONV_2D ADD MUL LOGISTIC CONCATENATION MAX_POOL_2D PAD RESIZE_NEAREST_NEIGHBOR"
)


def train(folder: Path, out: Path, epochs: int | None, seed: int, start: str | None) -> dict[str, Any]:
    """Writes the bundle into the folder `out`, and returns its manifest."""
    seen, unseen = photos.split(folder)
    rendered = (folder / TRUTH).is_file()
    side = photos.SIDES[0] if rendered else photos.side_for(seen)
    examples = photos.examples(folder, seen)
    ours = Path(start) if start and Path(start).is_dir() else None
    before = score(bundle.load("detector", ours).model, unseen)
    gate.prepare()

    torch.manual_seed(seed)
    if start and not ours:
        network = Network.of_ultralytics(start)
    elif ours or not rendered:
        if not (weights := (ours or SHIPPED / "detector") / WEIGHTS).is_file():
            raise UserError(f"{weights.parent} has no {WEIGHTS} to go on from; leave --from out")
        network = Network.of_weights(weights)
    else:
        network = Network()
    crops = len(seen) * (1 if rendered else (1.5 * side / photos.SIDES[0]) ** 2)
    steps = ceil((epochs or _EPOCHS) * crops / BATCH) if epochs or rendered else _PHOTO_STEPS
    # The Pi zooms in on what it finds, so photographs are learnt larger than it first sees them.
    network = fit(network, examples, steps, side if rendered else side * 3 // 2, not rendered, seed)
    began = "ultralytics" if start and not ours else "cotrust" if ours or not rendered else "random"
    trained_on = {
        "origin": read_about(folder).origin,
        "images": len(seen),
        "steps": steps,
        "seed": seed,
        "from": began,
    }
    return export(network, side, seen, unseen, out, trained_on, before)


def export(
    network: Network,
    side: int,
    seen: list[Path],
    unseen: list[Path],
    out: Path,
    trained_on: dict[str, Any],
    before: dict[str, float],
) -> dict[str, Any]:
    if network.extra:
        network.save_weights(out / WEIGHTS)
    network.yolo.fuse(verbose=False)
    calibration = _batch([read_image(path) for path in seen[:: ceil(len(seen) / _CALIBRATION_IMAGES)]], side)
    reference = tflite.convert(RawHeads(network).to(memory_format=torch.contiguous_format), calibration)
    # Each branch's last layer stays in float: one 8-bit scale for all distances is coarser than a pixel.
    int8 = tflite.quantize(
        reference,
        calibration,
        dict.fromkeys(_OPERATIONS.split(), r"^(?!.*Sequential_\w+/[\w.]*Conv2d_\d+;)"),
        per_channel=True,
    )
    golden = golden_inputs(side)
    tried = _batch([read_image(path) for path in unseen[:_GATE_IMAGES]], side)
    agreement = gate.check(int8, reference, tried, partial(same_boxes, side), golden, TOLERANCE)
    manifest = {
        "kind": "detector",
        "inputs": ["image"],
        "side": side,
        "licence": "AGPL-3.0-only",
        "trained_on": trained_on,
        "scores": {
            "images": len(unseen),
            **score(Model(int8), unseen),
            "before": before,
            "agreement": agreement,
        },
        "tolerance": TOLERANCE,
    }
    bundle.save(out, manifest, int8, None, golden)
    shutil.copy(Path(__file__).with_name("NOTICE"), out)
    return manifest


def golden_inputs(side: int) -> Tensors:
    """A drawing, so that nobody's own photo travels with the bundle.

    It is full of blocks. Distances are not trained where there are none, and there interpreters differ.
    """
    pen = ImageDraw.Draw(image := Image.new("RGB", (side, side), (200, 205, 210)))
    for row, column in product(range(side // 37 + 1), range(side // 42)):
        x, y = 42 * column + 5 * row % 9, side - 37 * (row + 1)
        pen.rectangle((x, y, x + 36, y + 36), (190 - 9 * column, 120 + 7 * row, 60), (90, 55, 30))
    return _batch([image], side)


def _batch(images: list[Image.Image], side: int) -> Tensors:
    return {"image": np.concatenate([network_input(image, 0, 0, max(image.size), side) for image in images])}

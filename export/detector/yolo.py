# SPDX-License-Identifier: AGPL-3.0-only
"""Trains the detector with Ultralytics, offline. The only file that imports it."""

import json
import os
from pathlib import Path

import torch

from edge.tower.detector import SIDE


class RawHeads(torch.nn.Module):
    """The network without its decoder, which in int8 would round boxes to whole pixels."""

    def __init__(self, network: torch.nn.Module) -> None:
        super().__init__()
        self.network = network

    def forward(self, image: torch.Tensor) -> dict[str, torch.Tensor]:
        heads = self.network(image.permute(0, 3, 1, 2) / 255)[1]
        return {"distances": heads["boxes"], "logits": heads["scores"]}


def label_of(image: Path) -> Path:
    return image.parent.parent / "labels" / f"{image.stem}.txt"


def fit(images: list[Path], epochs: int, seed: int, scratch: Path) -> torch.nn.Module:
    """Train from random weights."""
    # Read at import. The offline switch alone does not stop a font download, but a font does.
    os.environ.update(YOLO_OFFLINE="1", YOLO_AUTOINSTALL="0", YOLO_CONFIG_DIR=str(scratch))
    (scratch / "Ultralytics").mkdir(exist_ok=True)
    (scratch / "Ultralytics" / "Arial.ttf").touch()
    import ultralytics

    # Besides its own analytics it reports to any experiment tracker that it finds installed.
    switches = [name for name, value in ultralytics.settings.items() if value is True]
    ultralytics.settings.update(dict.fromkeys(switches, False))

    # Copies, because Ultralytics writes caches beside the files and rewrites images that it finds odd.
    for split, paths in (("train", images), ("val", images[:16])):
        for kind in ("images", "labels"):
            (scratch / split / kind).mkdir(parents=True)
        for number, path in enumerate(paths):
            (scratch / split / "images" / f"{number}{path.suffix}").write_bytes(path.read_bytes())
            (scratch / split / "labels" / f"{number}.txt").write_bytes(label_of(path).read_bytes())
    data = scratch / "data.yaml"
    data.write_text(json.dumps({"path": str(scratch), "train": "train", "val": "val", "names": ["block"]}))

    model = ultralytics.YOLO(str(Path(__file__).with_name("yolo.yaml")), task="detect")
    model.train(
        data=str(data),
        project=str(scratch),
        imgsz=SIDE,
        epochs=epochs,
        seed=seed,
        batch=16,
        nbs=16,
        optimizer="AdamW",
        lr0=0.004,
        lrf=0.02,
        warmup_epochs=0.3,
        warmup_bias_lr=0.0,
        mosaic=0,
        close_mosaic=0,
        translate=0,
        scale=0,
        pretrained=False,
        amp=False,
        plots=False,
        val=False,
        workers=0,
        device="cpu",
    )
    return RawHeads(ultralytics.YOLO(model.trainer.last).model.float().fuse().eval()).eval()

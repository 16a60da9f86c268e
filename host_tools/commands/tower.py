"""cotrust tower"""

import json
from argparse import Namespace

from edge import bundle
from edge.formats.image import read_image
from edge.tower.detector import detect
from edge.tower.risk import COLLAPSED
from edge.tower.tracker import Tower


def run(options: Namespace) -> None:
    model = bundle.load("detector", options.detector).model
    tower = Tower(options.block_mm)
    for step, path in enumerate(options.images):
        tower.see(detect(model, read_image(path)), step)
        blocks = tower.in_view
        risk = [round(value, 2) for value in tower.risk.vector]
        if options.json:
            found = [
                {"box": block.box, "layer": block.layer, "skew": round(block.skew, 2)} for block in blocks
            ]
            print(json.dumps({"image": str(path), "blocks": found, "risk": risk}))
            continue
        fallen = ", collapsed" if tower.risk.latest == COLLAPSED else ""
        print(f"{path}: {len(blocks)} block{'s' * (len(blocks) != 1)}{fallen}")
        for block in blocks:
            box = " ".join(f"{edge:6.1f}" for edge in block.box)
            print(
                f"  layer {block.layer:2}  offset {block.offset_mm:+5.1f} mm  "
                f"skew {block.skew:5.1f} mm  box {box}"
            )
        print("  F =", *(f"{value:g}" for value in risk))

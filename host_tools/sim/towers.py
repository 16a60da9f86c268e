"""Labelled pictures of towers, in YOLO's folder layout."""

import json
from dataclasses import replace
from pathlib import Path

import numpy as np
from PIL import Image
from tqdm import tqdm

from host_tools.sim.construction import BLOCK_MM, SHAPES, Block, build, rubble
from host_tools.sim.render import Box, Scene, View


def random_picture(
    size: tuple[int, int], rng: np.random.Generator
) -> tuple[Image.Image, list[Box], list[Block]]:
    """Some stage of some construction, anywhere in the picture and at any size that fits."""
    shape = list(SHAPES.values())[rng.choice(len(SHAPES), p=[0.25, 0.2, 0.15, 0.4])]
    blocks = build(shape, rng.uniform(0.5, 7), rng).blocks[: rng.integers(1, 14)]
    if rng.random() < 0.08:
        blocks = rubble(blocks, rng)
    elif rng.random() < 0.15:  # a spare, waiting on the table
        side = rng.choice([-1, 1])
        edge = max(side * block.x for block in blocks)
        blocks.append(Block(side * (edge + BLOCK_MM * rng.uniform(1.2, 3)), 1))

    aspect = 1.0 if rng.random() < 0.7 else rng.uniform(0.5, 1.2)
    left, right = (pick(block.x for block in blocks) / BLOCK_MM for pick in (min, max))
    wide, high = right - left + 1.2, max(block.layer for block in blocks) * aspect + 0.2
    largest = min(size[0] / wide, size[1] / high, 0.4 * max(size))
    smallest = min(0.035 * max(size), largest)
    block_px = smallest * (largest / smallest) ** (rng.random() ** 0.6)
    view = View(
        size,
        block_px,
        centre_x=rng.uniform(0, max(0, size[0] - wide * block_px)) + (0.6 - left) * block_px,
        table_y=size[1] - rng.uniform(0, max(0, size[1] - high * block_px)) - 0.1 * block_px,
    )
    if rng.random() < 0.06:
        blocks = []
    image, boxes = Scene(replace(view, aspect=aspect), rng).draw(blocks, gripper=rng.random() < 0.25)
    return image, boxes, blocks


def write_towers(out: Path, count: int, size: tuple[int, int], seed: int) -> None:
    """`images/` and `labels/` for training, and each block's true place in `truth.jsonl`."""
    (out / "images").mkdir()
    (out / "labels").mkdir()
    (out / "classes.txt").write_text("block\n")
    (out / "meta.json").write_text(json.dumps({"origin": "simulated"}))
    with (out / "truth.jsonl").open("w") as truth:
        for number in tqdm(range(count), desc="drawing", unit=" images", disable=None):
            image, boxes, blocks = random_picture(size, np.random.default_rng([seed, number]))
            name = f"{number:05d}"
            image.save(out / "images" / f"{name}.jpg", quality=92)
            (out / "labels" / f"{name}.txt").write_text("".join(_label(box, size) for box in boxes))
            known = [
                {"box": box, "layer": block.layer, "offset_mm": round(block.offset, 3)}
                for box, block in zip(boxes, blocks, strict=True)
            ]
            print(json.dumps({"image": f"images/{name}.jpg", "blocks": known}), file=truth)


def _label(box: Box, size: tuple[int, int]) -> str:
    x0, y0, x1, y1 = (np.array(box) / (size * 2)).clip(0, 1)
    return f"0 {(x0 + x1) / 2:.6f} {(y0 + y1) / 2:.6f} {x1 - x0:.6f} {y1 - y0:.6f}\n"

"""Labelled pictures of towers and of loose blocks, in YOLO's folder layout."""

import json
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from edge.formats import labels
from export.cores import on_all_cores
from host_tools.sim.construction import BLOCK_MM, SHAPES, Block, build, rubble
from host_tools.sim.picture.room import gripper
from host_tools.sim.picture.scene import Scene, Truth
from host_tools.sim.picture.solids import Solid
from host_tools.sim.picture.view import View, turned

Picture = tuple[Image.Image, list[dict[str, Any]]]
# Less than this much of a block is not labelled.
_SEEN = 0.35


def tower_picture(size: tuple[int, int], rng: np.random.Generator) -> Picture:
    """Some stage of some construction, anywhere in the picture and at any size that fits."""
    shape = list(SHAPES.values())[rng.choice(len(SHAPES), p=[0.25, 0.2, 0.15, 0.4])]
    blocks = build(shape, rng.uniform(0.3, 7), rng).blocks[: rng.integers(1, rng.choice([5, 14, 14]))]
    top = len(blocks) - 1
    if fallen := rng.random() < 0.1:
        blocks = rubble(blocks, rng)
    side = rng.choice([-1, 1])
    for _ in range(rng.integers(1, 4) * (rng.random() < 0.25)):  # spares
        edge = max(side * block.x for block in blocks) + BLOCK_MM * rng.uniform(1.2, 2)
        spare = Block(side * edge, 1, back=rng.normal(0, 30), turn=rng.normal(0, 0.2))
        for _ in range(rng.choice([1, 1, 2, 3])):  # behind each other, they look much like a stack
            blocks.append(spare)
            spare = Block(
                spare.x + rng.normal(0, 10), 1, 0, spare.back + rng.uniform(52, 80), rng.normal(0, 0.2)
            )

    aspect = 1.0 if rng.random() < 0.85 else rng.uniform(0.5, 1.2)
    left, right = (pick(block.x for block in blocks) / BLOCK_MM for pick in (min, max))
    wide, high = right - left + 1.4, max(block.layer for block in blocks) * aspect + 0.6
    largest = min(size[0] / wide, size[1] / high, 0.2 * max(size))
    smallest = min(0.04 * max(size), largest)
    block_px = smallest * (largest / smallest) ** (rng.random() ** 0.5)
    centre_x = rng.uniform(0, max(0, size[0] - wide * block_px)) + (0.7 - left) * block_px
    table_y = size[1] - rng.uniform(0, max(0, size[1] - high * block_px)) - 0.2 * block_px
    distance = max(400 * 5 ** rng.random(), 1.3 * high * BLOCK_MM)
    # The camera is always above the table.
    level = (size[1] / 2 - table_y) * BLOCK_MM / block_px / distance + 0.03
    pitch = max(level, rng.choice([rng.normal(0, 0.05), rng.uniform(0, 0.25), rng.uniform(0, 0.55)]))
    yaw, roll = rng.normal(0, rng.choice([0.04, 0.2])), rng.normal(0, 0.02)
    scene = Scene(View(size, block_px, centre_x, table_y, distance, pitch, yaw, roll), rng)
    if rng.random() < 0.05:
        blocks = []
    solids = scene.stacked(blocks, aspect, askew=rng.choice([0.0, 1.0, 3.0]))

    if blocks:
        scene.confuse(solids[top].centre)

    arm: list[Solid] = []
    held = -1
    if blocks and not fallen and rng.random() < 0.8:
        if rng.random() < 0.5:
            held, last = top, solids[top]
            carried = np.array([rng.normal(0, 15), 0, rng.exponential(25)]) * (rng.random() < 0.25)
            solids[top] = Solid(last.centre + carried, last.half, last.finish, last.axes)
            arm = gripper(solids[top], 0, 0, rng)
        else:
            arm = gripper(solids[top], rng.uniform(5, 18), rng.uniform(10, 130) * (rng.random() < 0.8), rng)
    hand = rng.uniform(0, 1, 2) * size if rng.random() < 0.15 else None
    image, truths = scene.draw(solids, tuple(arm), hand)
    return image, [
        _known(truth, held=number == held, layer=block.layer, offset_mm=round(block.offset, 3))
        for number, (truth, block) in enumerate(zip(truths, blocks, strict=True))
        if _labelled(truth, size)
    ]


def loose_picture(size: tuple[int, int], rng: np.random.Generator) -> Picture:
    """Bars and cubes lying about, alone or in heaps, seen from above."""
    block_px = max(size) * 0.04 * 5 ** rng.random()
    pitch = rng.uniform(0.2, 1.5)
    view = View(
        size, block_px, size[0] / 2, size[1] / 2, rng.uniform(350, 900), pitch, 0.0, rng.normal(0, 0.08)
    )
    scene, reach = Scene(view, rng, mixed=0.7), min(size) / block_px * BLOCK_MM / 2
    bars = rng.uniform(0.3, 1)
    solids: list[Solid] = []
    for number in range(rng.integers(0, 16)):
        if solids and rng.random() < 0.3:  # against the last, or across it
            last = solids[-1]
            half, up = last.half, rng.random() < 0.4
            axes = last.axes @ turned(rng.normal(0, 1.0 if up else 0.05))
            aside = np.array([rng.normal(0, 8), 0 if up else 2.1 * half[1], 2 * half[2] * up])
            centre = last.centre + last.axes @ aside
        else:
            half = np.full(3, rng.uniform(10, 20))
            if rng.random() < bars:
                half = np.array([rng.uniform(25, 48), *rng.permutation([15, rng.uniform(9, 15)])])
                half = half[::-1] if rng.random() < 0.08 else half
            axes = turned(rng.uniform(0, np.pi))
            centre = np.r_[np.clip(rng.uniform(-reach, reach, 2) / (1, np.sin(pitch)), -200, 700), half[2]]
            if any(np.linalg.norm(centre - old.centre) < 0.9 * (half[0] + old.half[0]) for old in solids):
                continue
        solids.append(scene.solid(number, centre, half, axes))
    image, truths = scene.draw(solids)
    return image, [_known(truth, held=False) for truth in truths if _labelled(truth, size)]


def write_towers(out: Path, count: int, size: tuple[int, int], seed: int) -> None:
    """`images/` and `labels/` for training, and all that is known of each block in `truth.jsonl`."""
    (out / "images").mkdir()
    (out / "labels").mkdir()
    (out / "classes.txt").write_text("block\n")
    (out / "meta.json").write_text(json.dumps({"origin": "simulated"}))

    def write(number: int) -> str:
        draw = loose_picture if number % 4 == 3 else tower_picture
        image, blocks = draw(size, np.random.default_rng([seed, number]))
        image.save(path := out / "images" / f"{number:05d}.jpg", quality=92)
        labels.write_labels(labels.label_of(path), [block["box"] for block in blocks], size)
        return json.dumps({"image": f"images/{path.name}", "blocks": blocks}) + "\n"

    (out / labels.TRUTH).write_text("".join(on_all_cores(write, range(count), "drawing", "images")))


def _known(truth: Truth, **more: object) -> dict[str, Any]:
    return {"box": np.round(truth.box, 3).tolist(), "face": np.round(truth.face, 3).tolist(), **more}


def _labelled(truth: Truth, size: tuple[int, int]) -> bool:
    box = np.reshape(truth.box, (2, 2))
    inside = np.ptp(box.clip(0, size), axis=0).prod() / np.ptp(box, axis=0).prod()
    return bool(truth.seen * inside >= _SEEN)

"""The tower evaluator on MuJoCo's pictures, which no model was trained on."""

import subprocess
import sys
import tempfile
from collections import Counter
from contextlib import closing
from functools import partial
from pathlib import Path

import numpy as np
from PIL import Image
from tqdm import trange

from edge import bundle
from edge.events import Box
from edge.runtime import Model
from edge.tower.detector import iou, matched
from edge.tower.eye import Eye
from edge.tower.geometry import survey
from edge.tower.measure import measure
from edge.tower.tracker import Tower
from host_tools.bench import Rows
from host_tools.bench.timing import median_ms
from host_tools.sim.construction import BLOCK_MM, SHAPES, Block, build
from host_tools.sim.filmed import Task
from host_tools.sim.physics import HALF, Table

# Nothing was tuned on this seed.
SEED = 4711


def tower(count: int = 300, seed: int = SEED, model: Model | None = None) -> Rows:
    model = model or bundle.load("detector").model
    found, errors, extra, images = list[bool](), list[float](), 0, list[Image.Image]()
    for number in trange(count, desc="rendering", disable=None):
        image, boxes, truth = still(np.random.default_rng([seed, number]))
        blocks = survey(measure(model, image), BLOCK_MM)
        seen = np.reshape([block.sighting.box for block in blocks], (-1, 4))
        found += matched(np.array(boxes), seen)
        overlaps = iou(np.array(boxes), seen)
        extra += int((overlaps.max(0) < 0.5).sum())
        errors += [
            abs(blocks[row.argmax()].offset_mm - true.offset)
            for row, true in zip(overlaps, truth, strict=True)
            if true.layer > 1 and row.max(initial=0) > 0.5
        ]
        images += [image] * (number < 40)
    yield "blocks found with IoU above 0.85", 100 * float(np.mean(found)), f"% of {len(found)}"
    yield "other things taken for blocks", extra, f"in {count} pictures"
    yield "offset error, median", float(np.median(errors)), "mm"
    yield "offset error, p95", float(np.quantile(errors, 0.95)), "mm"
    if count < 40:
        return

    # The converter crashes in a process that has loaded the renderer's libraries.
    with tempfile.TemporaryDirectory() as folder:
        subprocess.run(
            [sys.executable, "-m", "export.detector.stock", path := Path(folder, "stock")],
            check=True,
            capture_output=True,
        )
        stock, turn = Model(path.read_bytes()), iter(images * 10)
    blank = {"image": np.zeros((1, 640, 640, 3), np.float32)}
    ours, theirs = median_ms(
        lambda: survey(measure(model, next(turn)), BLOCK_MM), partial(stock, blank), rounds=160, burst=8
    )
    yield "stock YOLOv5n at 640 px, float, the network alone", theirs, "ms"
    yield "a frame of 640 × 480 to skews", theirs / ours, f"times as fast ({ours:.2f} ms)"


def still(rng: np.random.Generator) -> tuple[Image.Image, list[Box], list[Block]]:
    """Some stage of some construction. In one of four, the gripper is just drawing back."""
    shape = list(SHAPES.values())[rng.integers(len(SHAPES))]
    built = build(shape, rng.uniform(1, 5), rng)
    blocks = built.blocks[: len(built.blocks) - built.collapsed][: rng.integers(2, 14)]
    with closing(Table((640, 480), len(shape), len(blocks), rng)) as table:
        for number, block in enumerate(blocks):
            table.put(
                number,
                np.array([block.x / 1000, rng.normal(0, 0.0007), (2 * block.layer - 1) * HALF]),
                np.radians(rng.normal(0, 1)),
            )
        if rng.random() < 0.25:
            table.grip(table.place_of(number) + (0, 0, rng.uniform(0, 0.08)), 0.01)
        return table.picture(), [table.box(number) for number in range(len(blocks))], blocks


def tasks(count: int = 200, seed: int = SEED, model: Model | None = None) -> Rows:
    model, tally, delays = model or bundle.load("detector").model, Counter[str](), list[float]()
    for number in trange(count, desc="stacking", unit=" tasks", disable=None):
        own, waited = judge(Task([seed, number]), model)
        tally, delays = tally + own, delays + waited
    for kind in ("placements", "collapses"):
        yield (
            f"{kind} reported once, within 1 s",
            100 * tally[f"{kind} right"] / max(1, tally[kind]),
            f"% of {tally[kind]}",
        )
    yield (
        "both",
        100
        * (tally["placements right"] + tally["collapses right"])
        / (tally["placements"] + tally["collapses"]),
        "%",
    )
    yield "false placements", tally["false placements"], f"in {count} tasks"
    yield "false collapses", tally["false collapses"], ""
    yield "from settling to the report, median", float(np.median(delays)), "s"
    yield "frames that the detector ran on", 100 * tally["looks"] / tally["frames"], "%"


def judge(task: Task, model: Model) -> tuple[Counter[str], list[float]]:
    eye, tracker, tally = Eye(model, BLOCK_MM), Tower(BLOCK_MM), Counter[str]()
    reports = []
    for t, image in task.frames():
        event = eye.watch(image, t)
        reports += tracker.feed(event) if event else []
        tally.update(["frames", *["looks"] * hasattr(event, "blocks")])
    delays = []
    for truth in task.happened:
        kind = "collapses" if truth.collapsed else "placements"
        mine = [each for each in reports if truth.let_go <= each.t <= truth.settled + 1]
        right = [each.collapsed for each in mine] == [truth.collapsed]
        tally.update([kind, *[f"{kind} right"] * right])
        delays += [mine[0].t - truth.settled] if right else []
    fell = task.happened[-1] if task.happened[-1].collapsed else None
    tally["false collapses"] = sum(
        each.collapsed and not (fell and each.t >= fell.let_go) for each in reports
    )
    tally["false placements"] = max(0, sum(not each.collapsed for each in reports) - tally["placements"])
    return tally, delays

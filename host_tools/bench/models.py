"""The two shipped models: accuracy on what they have never seen, and speed beside float."""

import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np

from edge import bundle
from edge.formats.study import read_study
from edge.runtime import Model
from edge.tower.detector import detect, iou, matched
from edge.tower.geometry import survey
from edge.trust.belief import normalised
from edge.trust.estimator import weights_of
from edge.trust.levels import decide
from export import metrics
from export.beliefs import Said, run_bundle
from export.dataset import examples, with_dropouts
from host_tools.bench import Rows
from host_tools.sim.cohort import write_cohort
from host_tools.sim.construction import BLOCK_MM
from host_tools.sim.towers import random_picture

# No shipped model was trained or tuned with this seed.
_SEED = 4711


def median_ms(*jobs: Callable[[], object], rounds: int, burst: int = 1) -> list[float]:
    """The jobs take turns, of `burst` calls, so that a busy moment is the same for each."""
    times: list[list[float]] = [[] for _ in jobs]
    for _ in range(rounds // burst):
        for job, own in zip(jobs, times, strict=True):
            for _ in range(burst):
                start = time.perf_counter()
                job()
                own.append(time.perf_counter() - start)
    return (1000 * np.median(times, 1)).tolist()


def model() -> Rows:
    """The default and the published model, on the same people, whom neither has met."""
    bundles = {"default": bundle.load("trust"), "pptp": bundle.load("trust", bundle.SHIPPED / "pptp")}
    floats = {"default": _reference("trust"), "pptp": _reference("pptp")}
    with tempfile.TemporaryDirectory() as folder:
        write_cohort(Path(folder), people=40, seed=_SEED)
        unseen = examples(read_study(Path(folder))[0])
    yield "unseen ratings", unseen.rating.max() + 1, ""
    sample = unseen.take(np.arange(0, len(unseen), 8))
    masked = with_dropouts(sample, np.random.default_rng(0))
    for name, own in bundles.items():
        weights = weights_of(own)
        scores = metrics.score(
            unseen, Said.of(normalised(run_bundle(own, unseen)[0], weights.levels), weights)
        )
        for key in ("accuracy3", "balanced3", "accuracy7", "calibration_error"):
            yield f"{name}: {key}", scores[key], "({:.3f} to {:.3f})".format(*scores["intervals"][key])
        for what, batch in (("all inputs", sample.inputs), ("some masked", masked)):
            levels = [
                [decide(row["level7"][0])[1] for row in form.each(batch)]
                for form in (own.model, floats[name])
            ]
            yield (
                f"{name}: int8 gives float's level, {what}",
                100 * np.equal(levels[0], levels[1]).mean(),
                "%",
            )

    window = {name: rows[-1:] for name, rows in sample.inputs.items()}
    jobs = [
        partial(form, window) for form in (bundles["default"].model, bundles["pptp"].model, floats["pptp"])
    ]
    for way, burst in (("in bursts", 20), ("taking turns", 1)):
        default, int8, slow = median_ms(*jobs, rounds=2000, burst=burst)
        yield f"float pptp, {way}", slow, "ms"
        yield f"int8 pptp, {way}", slow / int8, f"times as fast ({int8:.3f} ms)"
        yield f"int8 default, {way}", slow / default, f"times as fast ({default:.3f} ms)"


def tower() -> Rows:
    int8 = bundle.load("detector").model
    found, errors, whole = [], [], []
    for number in range(300):
        image, boxes, truth = random_picture((640, 480), np.random.default_rng([_SEED, number]))
        seen = detect(int8, image)
        found += matched(np.array(boxes), np.array(seen).reshape(-1, 4))
        whole.append(len(seen) == len(boxes))
        for block in survey(seen, BLOCK_MM) if boxes else []:
            overlap = iou(np.array(block.box), np.array(boxes))
            if overlap.max() > 0.5 and (true := truth[int(overlap.argmax())]).layer > 1:
                errors.append(abs(block.offset_mm - true.offset))
    yield "blocks found with IoU above 0.85", 100 * float(np.mean(found)), "%"
    yield "pictures with the right count", 100 * float(np.mean(whole)), "%"
    yield "offset error, median", float(np.median(errors)), "mm"
    yield "offset error, p95", float(np.quantile(errors, 0.95)), "mm"
    fast, slow = median_ms(
        partial(detect, int8, image), partial(detect, _reference("detector"), image), rounds=100
    )
    yield "640 × 480 picture to boxes, int8", fast, "ms"
    yield "640 × 480 picture to boxes, float", slow, "ms"


def _reference(kind: str) -> Model:
    return Model((bundle.SHIPPED / kind / bundle.REFERENCE).read_bytes())

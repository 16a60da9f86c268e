"""The two shipped trust models: accuracy on what they have never seen, and speed beside float."""

import tempfile
from functools import partial
from pathlib import Path

import numpy as np

from edge import bundle
from edge.errors import UserError
from edge.formats.study import read_study
from edge.models import SHIPPED
from edge.runtime import Model
from edge.trust.belief import normalised
from edge.trust.estimator import weights_of
from edge.trust.levels import decide
from export import metrics
from export.beliefs import Said, run_bundle
from export.dataset import examples, with_dropouts
from host_tools.bench import Rows
from host_tools.bench.timing import median_ms
from host_tools.sim.cohort import write_cohort

# No shipped model was trained or tuned with this seed.
_SEED = 4711


def model() -> Rows:
    """The default and the published model, on the same people, whom neither has met."""
    if not (SHIPPED / "pptp" / bundle.REFERENCE).exists():
        raise UserError("the float 24-layer model is not in the package; run this benchmark in a clone")
    bundles = {"default": bundle.load("trust"), "pptp": bundle.load("trust", SHIPPED / "pptp")}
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


def _reference(kind: str) -> Model:
    return Model((SHIPPED / kind / bundle.REFERENCE).read_bytes())

"""The export gate: int8 must agree with float under both interpreters that a Pi may have."""

import subprocess
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from uv import find_uv_bin

from edge import bundle, runtime
from edge.errors import UserError
from edge.runtime import Model, Tensors

MIN_AGREEMENT = 0.98

# tflite-runtime ends at Python 3.11 and numpy 1, so it cannot share our environment. uv keeps one
# for it, with the numpy of Raspberry Pi OS Bookworm.
OLD_PYTHON = [
    find_uv_bin(),
    *("run", "--quiet", "--no-project", "--isolated", "--python=3.11"),
    *("--with=tflite-runtime==2.14.0", "--with=numpy==1.24.2"),
]
_RUN_BATCH = """
import runpy, sys, numpy
runtime, model, batch, out = sys.argv[1:]
runtime = runpy.run_path(runtime)
assert runtime["NAME"] == "tflite-runtime"
rows = runtime["Model"](open(model, "rb").read()).each(dict(numpy.load(batch)))
numpy.savez(out, **{name: [row[name] for row in rows] for name in rows[0]})
"""

Agreement = Callable[[list[Tensors], list[Tensors]], float]


def prepare() -> None:
    """Fetch the second interpreter now, so that a lack of it does not cost a whole training run."""
    _old_python("import tflite_runtime.interpreter")


def under_litert(model: bytes, batch: Tensors) -> list[Tensors]:
    return Model(model).each(batch)


def under_tflite_runtime(model: bytes, batch: Tensors) -> list[Tensors]:
    with tempfile.TemporaryDirectory() as scratch:
        paths = [Path(scratch, name) for name in ("model.tflite", "batch.npz", "out.npz")]
        paths[0].write_bytes(model)
        arrays: dict[str, Any] = dict(batch)
        np.savez(paths[1], **arrays)
        _old_python(_RUN_BATCH, runtime.__file__, *map(str, paths))
        out = dict(np.load(paths[2]))
    return [dict(zip(out, row, strict=True)) for row in zip(*out.values(), strict=True)]


INTERPRETERS = {"ai-edge-litert": under_litert, "tflite-runtime": under_tflite_runtime}


def check(
    int8: bytes,
    reference: bytes,
    unseen: Tensors,
    agreement: Agreement,
    golden: Tensors,
    tolerance: dict[str, float],
) -> dict[str, float]:
    """The agreement with float under each interpreter. Raises where a Pi could not rely on the model."""
    wanted = under_litert(reference, unseen)
    answers = under_litert(int8, golden)
    golden_answers = {name: np.concatenate([row[name] for row in answers]) for name in tolerance}
    scores = {}
    for name, run in INTERPRETERS.items():
        scores[name] = agreement(wanted, run(int8, unseen))
        if not scores[name] >= MIN_AGREEMENT:
            raise UserError(
                f"export refused: under {name}, int8 agrees with float on {scores[name]:.1%} of cases, "
                f"short of {MIN_AGREEMENT:.0%}; train on more data or for more epochs"
            )
        if faults := bundle.golden_faults(run(int8, golden), golden_answers, tolerance):
            raise UserError(f"export refused: under {name}, {faults[0]}; train again with another --seed")
    return scores


def _old_python(program: str, *arguments: str) -> None:
    done = subprocess.run(
        [*OLD_PYTHON, "python", "-I", "-c", program, *arguments], capture_output=True, text=True
    )
    if done.returncode:
        cause = done.stderr.strip().splitlines()[-1:] or ["no message"]
        raise UserError(
            f"the export gate cannot run tflite-runtime ({cause[0].strip()}); "
            "train on Linux, with a network the first time"
        )

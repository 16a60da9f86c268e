"""A bundle: a folder with an int8 model, its manifest, and golden inputs with their outputs."""

import hashlib
import io
import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from edge import runtime
from edge.errors import UserError
from edge.models import SHIPPED
from edge.runtime import Model, Tensors

FORMAT = 1
MANIFEST = "manifest.json"
MODEL = "int8.tflite"
GOLDEN = "golden.npz"
# What the int8 model was checked against. The Pi never loads it; the benchmarks do.
REFERENCE = "float.tflite"


@dataclass(frozen=True)
class Bundle:
    model: Model
    manifest: dict[str, Any]
    origin: str  # of what it was trained on
    inputs: frozenset[str]  # those that it was trained with

    @property
    def digest(self) -> str:
        return self.manifest["sha256"][MODEL]


def load(kind: str | None, folder: Path | None = None) -> Bundle:
    """Open and check the `trust`, `detector` or `beats` bundle in a folder, by default the shipped one.

    With no `kind`, any will do.
    """
    cure = "copy it again, or rebuild it with cotrust train" if folder else "reinstall cotrust"
    folder = folder or SHIPPED / str(kind)
    if not (folder / MANIFEST).is_file():
        raise UserError(
            f"no bundle at {folder}: it has no {MANIFEST}; name a folder that cotrust train wrote"
        )
    try:
        manifest = json.loads((folder / MANIFEST).read_bytes())
        if manifest["format"] != FORMAT:
            raise UserError(
                f"bundle {folder} is of format {manifest['format']!r}, not {FORMAT}; upgrade cotrust"
            )
        if kind not in (None, manifest["kind"]):
            raise UserError(f"bundle {folder} holds a {manifest['kind']} model; name a {kind} bundle here")
        content = {name: (folder / name).read_bytes() for name in (MODEL, GOLDEN)}
        for name, data in content.items():
            if _digest(data) != manifest["sha256"][name]:
                raise ValueError(f"{name} does not match its hash")
        bundle = Bundle(
            Model(content[MODEL]), manifest, manifest["trained_on"]["origin"], frozenset(manifest["inputs"])
        )
        with np.load(io.BytesIO(content[GOLDEN])) as file:
            golden = {name: file[name].astype(np.float32) for name in file}
        wrong = golden_faults(
            bundle.model.each(_part(golden, "in")), _part(golden, "out"), manifest["tolerance"]
        )
    except KeyError as error:
        raise UserError(f"bundle {folder} is damaged: its manifest lacks {error}; {cure}") from None
    except (OSError, ValueError, TypeError, AttributeError, RuntimeError) as error:
        raise UserError(f"bundle {folder} is damaged: {str(error).splitlines()[0]}; {cure}") from None
    if wrong:
        raise UserError(
            f"bundle {folder} gives wrong answers under {runtime.NAME} ({wrong[0]}); "
            "install the newest ai-edge-litert, or rebuild it with cotrust train"
        )
    return bundle


def golden_faults(got: list[Tensors], wanted: Tensors, tolerance: dict[str, float]) -> list[str]:
    """Each output whose root mean square error is past its tolerance. Interpreters round differently."""
    faults = []
    for name, limit in tolerance.items():
        error = np.sqrt(np.mean((np.concatenate([row[name] for row in got]) - wanted[name]) ** 2))
        if not error <= limit:
            faults.append(f"{name} is off by {error:.3g}, where {limit} is allowed")
    return faults


def save(
    folder: Path, manifest: dict[str, Any], int8: bytes, reference: bytes | None, golden: Tensors
) -> None:
    """`golden` is a batch of inputs. They travel with the bundle, so they must be nobody's own signals."""
    answers = Model(int8).each(golden)
    arrays: dict[str, Any] = {f"in/{name}": rows for name, rows in golden.items()}
    arrays |= {f"out/{name}": np.concatenate([row[name] for row in answers]) for name in answers[0]}
    packed = io.BytesIO()
    np.savez_compressed(packed, **arrays)
    content = {MODEL: int8, GOLDEN: packed.getvalue()} | ({REFERENCE: reference} if reference else {})
    for name, data in content.items():
        (folder / name).write_bytes(data)
    hashes = {name: _digest(data) for name, data in content.items()}
    (folder / MANIFEST).write_text(
        json.dumps({"format": FORMAT, **manifest, "sha256": hashes}, indent=2) + "\n"
    )


def _part(golden: Tensors, side: str) -> Tensors:
    return {name.partition("/")[2]: rows for name, rows in golden.items() if name.startswith(f"{side}/")}


def _digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()

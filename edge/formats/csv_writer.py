"""Writes a CSV folder."""

import csv
import json
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

import numpy as np
import orjson

from edge import events as ev
from edge.events import Floats
from edge.formats.csv_folder import META, SIGNALS
from edge.formats.csv_marks import FORMULA, RATING_FILES
from edge.formats.recording import (
    About,
    Mark,
)

_BLOCKS = ("t", "layer", "offset_mm", "by", "collapsed")


def write_signal(folder: Path, kind: str, pieces: Iterable[Floats]) -> None:
    """Each piece is rows of time and the kind's columns."""
    with (folder / f"{kind}.csv").open("xb") as file:
        file.write(",".join(["t", *SIGNALS[kind]]).encode() + b"\n")
        for piece in (piece for piece in pieces if len(piece)):
            # Rounded first, they are written in their shortest form, and ten times as fast as by format.
            rows = orjson.dumps(_rounded(piece), option=orjson.OPT_SERIALIZE_NUMPY)
            file.write(rows[2:-2].replace(b"],[", b"\n").replace(b"null", b"nan") + b"\n")


def _rounded(piece: Floats) -> Floats:
    """Times to the microsecond, and values to seven digits."""
    piece = np.ascontiguousarray(piece, np.float64)
    scales = 10.0 ** (6 - np.floor(np.log10(np.fmin(np.fmax(abs(piece), 1e-16), 1e6))))
    scales[:, 0] = 1e6
    return np.rint(piece * scales) / scales


def write_marks(folder: Path, marks: Sequence[Mark], about: About, has_blocks: bool) -> None:
    """All but the signals."""
    tables: dict[str, list[dict[str, object]]] = {"blocks": []} if has_blocks else {}
    for mark in marks:
        row: dict[str, object] = {"t": round(mark.t, 6)}
        match mark:
            case ev.Phase():
                name = "phases"
                row |= {"phase": mark.phase, "task": mark.task, "difficulty": mark.difficulty}
                row |= {"shift": 1} if mark.shift else {}
            case ev.Placement():
                name, row = "blocks", _block_row(mark)
            case ev.Rating():
                name, row = RATING_FILES[mark.kind], row | {"score": mark.score, **mark.items}
                row |= {"task": mark.task, "step": mark.step} if mark.task else {}
                row |= {"collapsed": 1} if mark.collapsed else {}
            case ev.Beat():
                name = "beats"
        tables.setdefault(name, []).append(row)
    for name, rows in tables.items():
        write_rows(folder / f"{name}.csv", rows, empty=_BLOCKS)
    meta = {"operator": about.operator, "origin": about.origin}
    flags = {name: value for name in ("pilot", "aborted", "session") if (value := getattr(about, name))}
    (folder / META).write_text(json.dumps(meta | flags) + "\n")


def write_blocks(path: Path, blocks: Sequence[ev.Placement]) -> None:
    write_rows(path, [_block_row(block) for block in blocks], empty=_BLOCKS)


def _block_row(block: ev.Placement) -> dict[str, object]:
    row = {
        "t": round(block.t, 6),
        "layer": block.layer,
        "offset_mm": round(block.offset_mm, 4),
        "by": block.by,
    }
    return row | {"collapsed": +block.collapsed, **({"number": block.number} if block.number else {})}


def write_rows(path: Path, rows: Sequence[Mapping[str, object]], empty: Sequence[str] = ()) -> None:
    """A column for every key of any row. Text stays text in a spreadsheet."""
    header = list(dict.fromkeys(name for row in rows for name in row) or empty)
    with path.open("x", newline="", encoding="utf-8") as file:
        writer = csv.writer(file)
        for row in [dict(zip(header, header, strict=True)), *rows]:
            cells = (row.get(name, "") for name in header)
            writer.writerow(
                f"'{cell}" if isinstance(cell, str) and FORMULA.match(cell) else cell for cell in cells
            )

"""The CSV folder: the way in and out for people's own data."""

import csv
import json
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path

import numpy as np
import orjson

from edge import events as ev
from edge.errors import UserError
from edge.events import Floats
from edge.formats.csv_streams import COLUMNS, read_stream
from edge.formats.recording import (
    ORIGINS,
    UNITS,
    About,
    Channel,
    Mark,
    Pieces,
    Recording,
    Streamed,
    channel_name,
)
from edge.formats.table import Table
from edge.formats.timing import rate_of, start_of, unpacked

# Each signal file's columns, with the pipeline's name for each.
SIGNALS = {
    "ecg": {"mv": "ecg"},
    "gsr": {"us": "gsr"},
    "emg": {"left_mv": "emg_left", "right_mv": "emg_right"},
}
META = "meta.json"
_RATING_FILES = {"trust": "ratings", "workload": "workload"}
_BLOCKS = ("t", "layer", "offset_mm", "by", "collapsed")
FILES = {
    META,
    *(f"{name}.csv" for name in (*SIGNALS, *COLUMNS, *_RATING_FILES.values(), "beats", "blocks", "phases")),
}
_YES = {"1", "1.0", "true", "yes", "y"}
_NO = {"", "0", "0.0", "false", "no", "n"}
# A spreadsheet runs a cell that begins so. An apostrophe before it keeps it text.
_FORMULA = re.compile(r"'*\s*[=+\-@]|'*[\t\r]")


def is_recording(folder: Path) -> bool:
    return folder.is_dir() and any(
        f"{name}.csv" in _files(folder) for name in (*SIGNALS, "face", "motion", "beats", "blocks", "ratings")
    )


def read(folder: Path) -> Recording:
    if not is_recording(folder):
        raise UserError(f"{folder} holds no ecg.csv, gsr.csv, emg.csv or blocks.csv; name a folder that does")
    files = _files(folder)
    inputs = {}
    for kind, columns in SIGNALS.items():
        if path := files.get(f"{kind}.csv"):
            table = Table.with_columns(path, "t", *columns)
            rate = rate_of(path, _signal(table, next(iter(columns))))
            for column, role in columns.items():
                inputs[role] = Channel(
                    channel_name(role), kind, rate, UNITS[kind], partial(_signal, table, column)
                )

    marks: list[Mark] = []
    # Phases come first, so that a block at the very start of a task belongs to it.
    readers: dict[str, tuple[Callable[[_Row], Mark], list[str]]] = {
        "phases": (_phase, ["phase"]),
        "blocks": (_placement, ["layer", "offset_mm"]),
        "beats": (lambda row: ev.Beat(row.number("t")), []),
        **{name: (partial(_rating, kind), ["score"]) for kind, name in _RATING_FILES.items()},
    }
    for name, (parse, needed) in readers.items():
        if path := files.get(f"{name}.csv"):
            table = Table.with_columns(path, "t", *needed)
            marks += [parse(_Row(table, line, cells)) for line, cells in table.records()]
    marks.sort(key=lambda mark: mark.t)

    streams: dict[str, Callable[[], Iterator[Streamed]]] = {
        kind: partial(read_stream, path, kind) for kind in COLUMNS if (path := files.get(f"{kind}.csv"))
    }
    firsts = [first.t for stream in streams.values() if (first := next(stream(), None))] + [
        mark.t for mark in marks[:1]
    ]
    start = start_of(list(inputs.values()), min(firsts) if firsts and min(firsts) > 1e6 else 0.0)
    return Recording(
        folder,
        list(inputs.values()),
        inputs,
        marks,
        start,
        "blocks.csv" in files,
        read_about(folder),
        streams=streams,
    )


def read_meta(folder: Path) -> dict[str, str]:
    path = _files(folder).get(META)
    try:
        meta = json.loads(path.read_bytes()) if path else {}
    except (ValueError, RecursionError) as error:
        raise UserError(f"{path} is not JSON ({error}); correct it") from None
    if not isinstance(meta, dict):
        raise UserError(f'{path} must hold an object, such as {{"operator": "p01", "origin": "people"}}')
    return {key.strip().lower(): str(value).strip() for key, value in meta.items() if value is not None}


def read_about(folder: Path) -> About:
    given, path = read_meta(folder), folder / META
    origin = given.get("origin", "proxy").lower()
    if origin not in ORIGINS:
        raise UserError(f"{path}: origin is {origin!r}; make it one of {', '.join(ORIGINS)}")
    pilot, aborted = (given.get(name, "").lower() for name in ("pilot", "aborted"))
    if not {pilot, aborted} <= _YES | _NO:
        raise UserError(f"{path}: pilot or aborted is neither true nor false; make it one")
    return About(
        given.get("operator") or folder.resolve().name,
        origin,
        pilot in _YES,
        aborted in _YES,
        session=given.get("session", ""),
        part=0,
    )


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
                name, row = (
                    "phases",
                    row | {"phase": mark.phase, "task": mark.task, "difficulty": mark.difficulty},
                )
                row |= {"shift": 1} if mark.shift else {}
            case ev.Placement():
                name, row = "blocks", _block_row(mark)
            case ev.Rating():
                name, row = _RATING_FILES[mark.kind], row | {"score": mark.score, **mark.items}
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


def read_blocks(path: Path) -> list[ev.Placement]:
    table = Table.with_columns(path, "t", "layer", "offset_mm")
    return [_placement(_Row(table, line, cells)) for line, cells in table.records()]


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
                f"'{cell}" if isinstance(cell, str) and _FORMULA.match(cell) else cell for cell in cells
            )


def _files(folder: Path) -> dict[str, Path]:
    return {path.name.lower(): path for path in sorted(folder.iterdir())}


def _signal(table: Table, column: str) -> Pieces:
    return unpacked(table.series(table.names.index("t"), table.names.index(column)))


def unguarded(text: str) -> str:
    return text[1:] if text.startswith("'") and _FORMULA.match(text) else text


class _Row:
    def __init__(self, table: Table, line: int, cells: dict[str, str]) -> None:
        self._table, self._line, self.cells = table, line, cells

    def text(self, column: str) -> str:
        return unguarded(self.cells.get(column, ""))

    def number(
        self, column: str, wanted: str = "a number", fits: Callable[[float], bool] = np.isfinite
    ) -> float:
        value = self._table.number(self._line, self.text(column))
        if not fits(value):
            raise self._wrong(column, wanted)
        return value

    def count(self, column: str, needed: bool = False) -> int:
        """From 1; or 0 where it may be left out, and is."""
        if not needed and self.text(column) in ("", "0"):
            return 0
        return int(self.number(column, "a whole number from 1", lambda n: 1 <= n < 1e6 and n % 1 == 0))

    def flag(self, column: str) -> bool:
        return self.word(column, _YES | _NO, "0 or 1") in _YES

    def task(self) -> str:
        return re.sub(r"^(\d+)[.,]0+$", r"\1", self.text("task"))  # pandas writes 1.0 in a column with gaps

    def word(self, column: str, choices: Iterable[str], wanted: str) -> str:
        if (word := self.text(column).lower()) not in choices:
            raise self._wrong(column, wanted)
        return word

    def _wrong(self, column: str, wanted: str) -> UserError:
        return self._table.error(self._line, f"{column} is {self.text(column)[:40]!r}; make it {wanted}")


def _placement(row: _Row) -> ev.Placement:
    collapsed = row.flag("collapsed")
    by = row.word("by", ("", *ev.PLACERS), "person or robot")
    # Nobody can measure a block that fell, and one on the table has no support to be off.
    layer = row.count("layer", needed=not collapsed)
    measured = row.text("offset_mm") or (layer > 1 and not collapsed)
    offset = row.number("offset_mm", "a number of millimetres", lambda mm: abs(mm) < 1e4) if measured else 0.0
    return ev.Placement(row.number("t"), layer, offset, by, collapsed, row.count("number"))


def _rating(kind: str, row: _Row) -> ev.Rating:
    score = (
        row.number("score", "a number from 1 to 7", lambda n: 1 <= n <= 7)
        if kind == "trust"
        else row.number("score")
    )
    items = {}
    for name in row.cells:
        if name not in ("", "t", "score", "task", "step", "collapsed"):
            with suppress(UserError):  # a column of remarks is no item
                value = row.number(name)
                items[unguarded(name)] = int(value) if value.is_integer() else value
    return ev.Rating(
        row.number("t"), score, kind, items, row.task(), row.count("step"), row.flag("collapsed")
    )


def _phase(row: _Row) -> ev.Phase:
    phase = row.word("phase", ev.PHASES, f"one of {', '.join(ev.PHASES)}")
    return ev.Phase(
        row.number("t"),
        phase,
        row.task(),
        row.text("difficulty"),
        row.flag("shift"),
    )

"""The CSV folder: the way in and out for people's own data."""

import csv
import json
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from pathlib import Path

import numpy as np

from edge import events as ev
from edge.errors import UserError
from edge.events import Floats
from edge.formats.recording import ORIGINS, UNITS, Channel, Mark, Recording
from edge.formats.table import Table

# Each signal file's columns, with the pipeline's name for each.
SIGNALS = {
    "ecg": {"mv": "ecg"},
    "gsr": {"us": "gsr"},
    "emg": {"left_mv": "emg_left", "right_mv": "emg_right"},
}
MARKS = {
    "blocks": ("t", "layer", "offset_mm", "by", "collapsed"),
    "ratings": ("t", "score"),
    "phases": ("t", "phase", "task", "difficulty"),
}
_YES = {"1", "1.0", "true", "yes", "y"}
_NO = {"", "0", "0.0", "false", "no", "n"}
# Times that begin later than this are on some other clock, such as the epoch, and count from their first.
_NEAR_ZERO_S = 1.0


def is_recording(folder: Path) -> bool:
    return folder.is_dir() and any(f"{name}.csv" in _files(folder) for name in (*SIGNALS, "blocks"))


def read(folder: Path) -> Recording:
    if not is_recording(folder):
        raise UserError(f"{folder} holds no ecg.csv, gsr.csv, emg.csv or blocks.csv; name a folder that does")
    files = _files(folder)
    inputs, starts = {}, []
    for kind, columns in SIGNALS.items():
        if path := files.get(f"{kind}.csv"):
            table = Table(path, "t", *columns)
            times, _ = next(table.series(next(iter(columns))), (np.empty(0), None))
            rate = _rate(path, times)
            starts.append(float(times[0]))
            for column, role in columns.items():
                name = role.replace(kind, kind.upper()).replace("_", " ")
                inputs[role] = Channel(name, kind, rate, UNITS[kind], partial(table.series, column))

    marks: list[Mark] = []
    # Phases come first, so that a block at the very start of a task belongs to it.
    for name, needed, parse in (("phases", 2, _phase), ("blocks", 3, _placement), ("ratings", 2, _rating)):
        if path := files.get(f"{name}.csv"):
            table = Table(path, *MARKS[name][:needed])
            marks += [parse(_Row(table, line, cells)) for line, cells in table.records()]
    marks.sort(key=lambda mark: mark.t)

    first = min(starts or [0.0 if not marks or marks[0].t < 1e6 else marks[0].t])
    operator, origin = read_meta(folder)
    return Recording(
        folder,
        list(inputs.values()),
        inputs,
        marks,
        start=0.0 if 0 <= first < _NEAR_ZERO_S else first,
        has_blocks="blocks.csv" in files,
        operator=operator or folder.resolve().name,
        origin=origin,
        notes=["beats.csv is not used: the model reads the ECG's waveform"] if "beats.csv" in files else [],
    )


def write_signal(folder: Path, kind: str, pieces: Iterable[Floats]) -> None:
    """Each piece is rows of time and the kind's columns."""
    row = "%.6f" + ",%.6g" * len(SIGNALS[kind]) + "\n"
    with (folder / f"{kind}.csv").open("x") as file:
        print("t", *SIGNALS[kind], sep=",", file=file)
        for piece in pieces:
            file.write(row * len(piece) % tuple(piece.ravel().tolist()))


def write_rows(folder: Path, name: str, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    with (folder / f"{name}.csv").open("x", newline="", encoding="utf-8") as file:
        csv.writer(file, lineterminator="\n").writerows([header, *rows])


def _files(folder: Path) -> dict[str, Path]:
    return {path.name.lower(): path for path in sorted(folder.iterdir())}


def _rate(path: Path, times: Floats) -> float:
    """Samples a second between the gaps. A mean, since people round their times."""
    steps = np.diff(times)
    if not steps.any():
        raise UserError(f"{path} needs at least two rows at different times; fill it or remove it")
    usual = float(np.median(steps[steps > 0]))
    between_gaps = steps[steps < max(4 * usual, 0.04)]
    if np.quantile(between_gaps, 0.9) < 1.4 * np.quantile(between_gaps, 0.1):
        between_gaps = steps[steps < 1.7 * usual]  # the times are even, so a single dropped row shows
    return float(f"{1 / between_gaps.mean():.6g}")


def read_meta(folder: Path) -> tuple[str, str]:
    """The operator, if named, and the origin."""
    path = _files(folder).get("meta.json")
    try:
        meta = json.loads(path.read_bytes()) if path else {}
    except (ValueError, RecursionError) as error:
        raise UserError(f"{path} is not JSON ({error}); correct it") from None
    if not isinstance(meta, dict):
        raise UserError(f'{path} must hold an object, such as {{"operator": "p01", "origin": "people"}}')
    given = {key.strip().lower(): str(value).strip() for key, value in meta.items() if value is not None}
    origin = given.get("origin", "proxy").lower()
    if origin not in ORIGINS:
        raise UserError(f"{path}: origin is {origin!r}; make it one of {', '.join(ORIGINS)}")
    return given.get("operator", ""), origin


class _Row:
    def __init__(self, table: Table, line: int, cells: dict[str, str]) -> None:
        self._table, self._line, self._cells = table, line, cells

    def text(self, column: str) -> str:
        return self._cells.get(column, "")

    def number(
        self, column: str, wanted: str = "a number", fits: Callable[[float], bool] = np.isfinite
    ) -> float:
        value = self._table.number(self._line, self.text(column))
        if not fits(value):
            raise self._wrong(column, wanted)
        return value

    def word(self, column: str, choices: Iterable[str], wanted: str) -> str:
        if (word := self.text(column).lower()) not in choices:
            raise self._wrong(column, wanted)
        return word

    def _wrong(self, column: str, wanted: str) -> UserError:
        return self._table.error(self._line, f"{column} is {self.text(column)[:40]!r}; make it {wanted}")


def _placement(row: _Row) -> ev.Placement:
    collapsed = row.word("collapsed", _YES | _NO, "0 or 1") in _YES
    by = row.word("by", ("", *ev.PLACERS), "person or robot")
    if collapsed:  # nobody can measure a block that fell
        return ev.Placement(row.number("t"), 0, 0.0, by, collapsed)
    layer = int(row.number("layer", "a whole number from 1", lambda n: n >= 1 and n % 1 == 0))
    offset = row.number("offset_mm") if layer > 1 or row.text("offset_mm") else 0.0
    return ev.Placement(row.number("t"), layer, offset, by)


def _rating(row: _Row) -> ev.Rating:
    return ev.Rating(row.number("t"), row.number("score", "a number from 1 to 7", lambda n: 1 <= n <= 7))


def _phase(row: _Row) -> ev.Phase:
    phase = row.word("phase", ev.PHASES, f"one of {', '.join(ev.PHASES)}")
    return ev.Phase(row.number("t"), phase, row.text("task"), row.text("difficulty"))

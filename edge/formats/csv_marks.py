"""Reads a CSV folder's phases, blocks, beats and ratings."""

import re
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import partial
from pathlib import Path

import numpy as np

from edge import events as ev
from edge.errors import UserError
from edge.formats.recording import (
    Mark,
)
from edge.formats.table import Table
from edge.names import NOT_ITEMS

RATING_FILES = {"trust": "ratings", "workload": "workload"}
YES = {"1", "1.0", "true", "yes", "y"}
NO = {"", "0", "0.0", "false", "no", "n"}
# A spreadsheet runs a cell that begins so. An apostrophe before it keeps it text.
FORMULA = re.compile(r"'*\s*[=+\-@]|'*[\t\r]")


def read_marks(files: dict[str, Path]) -> list[Mark]:
    """From a folder's files, by their names in lower case. In order of time."""
    marks: list[Mark] = []
    # Phases come first, so that a block at the very start of a task belongs to it.
    readers: dict[str, tuple[Callable[[_Row], Mark], list[str]]] = {
        "phases": (_phase, ["phase"]),
        "blocks": (_placement, ["layer", "offset_mm"]),
        "beats": (lambda row: ev.Beat(row.number("t")), []),
        **{name: (partial(_rating, kind), ["score"]) for kind, name in RATING_FILES.items()},
    }
    for name, (parse, needed) in readers.items():
        if path := files.get(f"{name}.csv"):
            table = Table.with_columns(path, "t", *needed)
            marks += [parse(_Row(table, line, cells)) for line, cells in table.records()]
    return sorted(marks, key=lambda mark: mark.t)


def read_blocks(path: Path) -> list[ev.Placement]:
    table = Table.with_columns(path, "t", "layer", "offset_mm")
    return [_placement(_Row(table, line, cells)) for line, cells in table.records()]


def unguarded(text: str) -> str:
    return text[1:] if text.startswith("'") and FORMULA.match(text) else text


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
        return self.word(column, YES | NO, "0 or 1") in YES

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
        if name not in NOT_ITEMS:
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

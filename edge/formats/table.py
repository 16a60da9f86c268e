"""Reads CSV as people save it, a piece at a time: any usual separator, titles, blank rows."""

import csv
import re
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import TextIO

import numpy as np

from edge.errors import UserError
from edge.events import Floats

_HEADER_WITHIN = 100  # lines
_MAX_LINE = 100_000  # characters
_CHUNK = 16_384  # lines
_MISSING = {"", "na", "n/a", "#n/a", "nan", "null", "none"}
_COMMENT = re.compile(r"#(?![A-Z/0#]+[!?]?$)")  # but not a spreadsheet's #REF! or #N/A
_COMMA_DECIMAL = re.compile(r",(?!\d{3}(?!\d))\d|(?<![\d.])0,\d|\d{4},\d")  # no thousands mark looks so


class Table:
    """A file with at least these columns, in any order and letter case."""

    def __init__(self, path: Path, *columns: str) -> None:
        self.path = path
        with self._open() as file:
            for number in range(1, _HEADER_WITHIN + 1):
                line = file.readline(_MAX_LINE)
                for delimiter in ",;\t|":
                    cells = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])
                    names = [_plain(cell) for cell in cells]
                    if set(columns) <= set(names):
                        self.names, self._delimiter, self._header_line = names, delimiter, number
                        if twice := [name for name in columns if names.count(name) > 1]:
                            raise self.error(number, f"two columns are named {twice[0]}; keep one")
                        return
        raise UserError(f"{path} has no header row with {', '.join(columns)}; add one, and save as CSV UTF-8")

    def error(self, line: int, problem: str) -> UserError:
        return UserError(f"{self.path} line {line}: {problem}")

    def records(self) -> Iterator[tuple[int, dict[str, str]]]:
        """Each row's line number, and its cells by name."""
        for first, lines in self._chunks():
            for line, cells in self._rows(first, lines):
                yield line, dict(zip(self.names, cells, strict=False))

    def number(self, line: int, text: str) -> float:
        """A cell's value, or NaN where it is empty."""
        if text.lower() in _MISSING:
            return np.nan
        if "," in text and not self._comma_is_decimal():
            raise self.error(line, f"the comma in {text!r} may mark decimals or thousands; use a point alone")
        try:
            return float(text.replace(",", ".").replace("−", "-"))
        except ValueError:
            raise self.error(line, f"{text[:40]!r} is not a number; correct it or leave it empty") from None

    def series(self, column: str) -> Iterator[tuple[Floats, Floats]]:
        """Times and values, in pieces. Time never runs backwards."""
        picks = self.names.index("t"), self.names.index(column)
        last = -np.inf
        for first, lines in self._chunks():
            times, values = self._parse(first, lines, picks).T
            ordered = np.diff(times, prepend=last) >= 0
            if not (ordered := ordered & np.isfinite(times)).all():
                line, _ = next(islice(self._rows(first, lines), int(ordered.argmin()), None))
                raise self.error(line, "t is missing or goes back; give every row a time, and sort by it")
            if len(times):
                last = times[-1]
                yield times, values

    def _parse(self, first: int, lines: list[str], picks: tuple[int, int]) -> Floats:
        text = "".join(lines)
        plain = lines
        if self._delimiter != "," and "," in text and self._comma_is_decimal():
            plain = text.replace(",", ".").split("\n")
        # numpy is twenty times as fast, and takes any piece that holds nothing but full rows of numbers.
        if text.strip() and text.count(self._delimiter) == len(lines) * (len(self.names) - 1):
            try:
                return np.loadtxt(plain, delimiter=self._delimiter, usecols=picks, ndmin=2, comments=None)
            except ValueError:
                pass
        rows = [[self.number(line, cells[at]) for at in picks] for line, cells in self._rows(first, lines)]
        return np.array(rows, dtype=np.float64).reshape(-1, 2)

    def _rows(self, first: int, lines: list[str]) -> Iterator[tuple[int, list[str]]]:
        reader = csv.reader(lines, delimiter=self._delimiter, skipinitialspace=True)
        try:
            for row in reader:
                line, cells = first + reader.line_num - 1, [cell.strip() for cell in row]
                if not any(cells) or _COMMENT.match(cells[0]):
                    continue
                if any(cells[len(self.names) :]):
                    raise self.error(line, "more cells than the header has; write decimals with a point")
                yield line, cells + [""] * (len(self.names) - len(cells))
        except csv.Error as error:
            raise self.error(first + reader.line_num - 1, f"{error}; check the quotes") from None

    def _comma_is_decimal(self) -> bool:
        if not hasattr(self, "_decimal"):
            first, lines = next(self._chunks())
            cells = [
                cell for _, row in self._rows(first, lines) for cell in row if not re.search("[a-df-z]", cell)
            ]
            text = " ".join(cells)
            self._decimal = bool(_COMMA_DECIMAL.search(text)) and not re.search(r"\d\.\d", text)
        return self._decimal

    def _chunks(self) -> Iterator[tuple[int, list[str]]]:
        with self._open() as file:
            first = self._header_line + 1
            rest = islice(file, self._header_line, None)
            while lines := list(islice(rest, _CHUNK)):
                yield first, lines
                first += len(lines)

    def _open(self) -> TextIO:
        return self.path.open(encoding="utf-8-sig", errors="replace")


def _plain(name: str) -> str:
    return re.sub(r"[\s-]+", "_", name.strip(" #\t\xa0").lower().replace("µ", "u").replace("μ", "u"))

"""Reads CSV as people save it, a piece at a time: any usual separator, titles, blank rows."""

import csv
import gzip
import io
import re
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import Any, TextIO

import numpy as np
import simdjson

from edge.errors import UserError
from edge.events import Floats
from edge.names import column_name

DELIMITERS = ",;\t|"
_HEADER_WITHIN = 100  # lines
_MAX_LINE = 100_000  # characters
_CHUNK = 16_384  # lines
_NARROW = 4  # columns. With more, it pays to parse only those that are wanted
_MISSING = {"", "na", "n/a", "#n/a", "nan", "null", "none"}
_COMMENT = re.compile(r"#(?![A-Z/0#]+[!?]?$)")  # but not a spreadsheet's #REF! or #N/A
_COMMA_DECIMAL = re.compile(r",(?!\d{3}(?!\d))\d|(?<![\d.])0,\d|\d{4},\d")  # no thousands mark looks so


def head(path: Path) -> list[str]:
    """The first lines, among which a header must be."""
    with _opened(path) as file:
        return [line for _ in range(_HEADER_WITHIN) if (line := file.readline(_MAX_LINE))]


def cells_of(line: str, delimiter: str) -> list[str]:
    return [cell.strip() for cell in next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])]


@dataclass
class Table:
    path: Path
    delimiter: str
    skip: int  # lines before the first row
    names: list[str]
    # The last piece that was all numbers, by its first line. Columns are mostly read side by side.
    _parsed: tuple[int, Floats] | None = field(default=None, init=False, repr=False)

    @classmethod
    def with_columns(cls, path: Path, *columns: str) -> "Table":
        """A file with at least these, in any order and letter case."""
        for number, line in enumerate(head(path), 1):
            for delimiter in DELIMITERS:
                table = cls(
                    path, delimiter, number, [column_name(cell) for cell in cells_of(line, delimiter)]
                )
                if set(columns) <= set(table.names):
                    if twice := [name for name in columns if table.names.count(name) > 1]:
                        raise table.error(number, f"two columns are named {twice[0]}; keep one")
                    return table
        raise UserError(f"{path} has no header row with {', '.join(columns)}; add one, and save as CSV UTF-8")

    def error(self, line: int, problem: str) -> UserError:
        return UserError(f"{self.path} line {line}: {problem}")

    def records(self) -> Iterator[tuple[int, dict[str, str]]]:
        """Each row's line number, and its cells by name."""
        for first, text in self._chunks():
            for line, cells in self._rows(first, text):
                yield line, dict(zip(self.names, cells, strict=False))

    def number(self, line: int, text: str) -> float:
        """A cell's value, or NaN where it is empty."""
        if text.lower() in _MISSING:
            return np.nan
        if "," in text and not self._comma_is_decimal:
            raise self.error(line, f"the comma in {text!r} may mark decimals or thousands; use a point alone")
        try:
            return float(text.replace(",", ".").replace("−", "-"))
        except ValueError:
            raise self.error(line, f"{text[:40]!r} is not a number; correct it or leave it empty") from None

    def series(self, time: int, value: int) -> Iterator[tuple[Floats, Floats]]:
        """Two columns, in pieces, without the rows that have neither. Time never runs backwards."""
        last = -np.inf
        for first, text in self._chunks():
            rows = self._parse(first, text, (time, value))
            times, values = rows.T
            kept = np.flatnonzero(~(np.isnan(times) & np.isnan(values)))
            times, values = times[kept], values[kept]
            if not (ordered := (np.diff(times, prepend=last) >= 0) & np.isfinite(times)).all():
                line, _ = next(islice(self._rows(first, text), int(kept[ordered.argmin()]), None))
                raise self.error(line, "t is missing or goes back; give every row a time, and sort by it")
            if len(times):
                last = times[-1]
                yield times, values

    def column(self, value: int, rate: float) -> Iterator[tuple[Floats, Floats]]:
        """One column, as evenly spaced samples. Empty cells at its end are none: slow ones end early."""
        count = 0
        for first, text in self._chunks():
            values = self._parse(first, text, (value,))[:, 0]
            if len(known := np.flatnonzero(~np.isnan(values))):
                yield (count + np.arange(known[-1] + 1)) / rate, values[: known[-1] + 1]
            count += len(values)

    def _parse(self, first: int, text: str, picks: tuple[int, ...]) -> Floats:
        """By the quickest of three ways that can: each accepts more than the one before, and is slower."""
        plain = text
        if self.delimiter != "," and "," in text and self._comma_is_decimal:
            plain = text.replace(",", ".")
        if len(self.names) <= _NARROW and not (self._parsed and self._parsed[0] == first):
            with suppress(ValueError):
                self._parsed = first, _only_numbers(plain, self.delimiter, len(self.names))
        if self._parsed and self._parsed[0] == first:
            return self._parsed[1].T[list(picks)].T
        # numpy takes a piece whose rows are alike and fit the header.
        lines = plain.removesuffix("\n").split("\n")
        even = plain.count(self.delimiter) == len(lines) * lines[0].count(self.delimiter)
        if even and lines[0].strip() and not any(cells_of(lines[0], self.delimiter)[len(self.names) :]):
            with suppress(ValueError):
                return np.loadtxt(lines, delimiter=self.delimiter, usecols=picks, ndmin=2, comments=None)
        rows = [[self.number(line, cells[at]) for at in picks] for line, cells in self._rows(first, text)]
        return np.array(rows, dtype=np.float64).reshape(-1, len(picks))

    def _rows(self, first: int, text: str) -> Iterator[tuple[int, list[str]]]:
        reader = csv.reader(io.StringIO(text), delimiter=self.delimiter, skipinitialspace=True)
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

    @cached_property
    def _comma_is_decimal(self) -> bool:
        first, text = next(self._chunks())
        text = " ".join(
            cell for _, row in self._rows(first, text) for cell in row if not re.search("[a-df-z]", cell)
        )
        return bool(_COMMA_DECIMAL.search(text)) and not re.search(r"\d\.\d", text)

    def _chunks(self) -> Iterator[tuple[int, str]]:
        """Whole lines, with the number of the first. Each piece is about as long as the first piece."""
        with _opened(self.path) as file:
            first, text = self.skip + 1, "".join(islice(file, self.skip, self.skip + _CHUNK))
            size = len(text)
            while text:
                yield first, text
                # Six times as quick as str.count.
                first += int(np.count_nonzero(np.frombuffer(text.encode(), np.uint8) == ord("\n")))
                text = file.read(size) + file.readline()


def _only_numbers(text: str, delimiter: str, width: int) -> Floats:
    """Read as JSON. Raises ValueError unless each line is just so many plain numbers."""
    data, mark = text.encode().removesuffix(b"\n"), delimiter.encode()
    marks, row = data.translate(None, b"0123456789+-.eE") + b"\n", mark * (width - 1) + b"\n"
    if not data or marks != row * (len(marks) // width):
        raise ValueError
    numbers = simdjson.Parser().parse(b"[%b]" % data.replace(mark, b",").replace(b"\n", b","))
    assert isinstance(numbers, simdjson.Array)
    return np.frombuffer(numbers.as_buffer(of_type="d")).reshape(-1, width)


@contextmanager
def _opened(path: Path) -> Iterator[TextIO]:
    opener: Any = gzip.open if path.suffix.lower() == ".gz" else open
    try:
        with opener(path, "rt", encoding="utf-8-sig", errors="replace") as file:
            yield file
    except (EOFError, gzip.BadGzipFile, zlib.error):
        raise UserError(f"{path} is cut short or damaged; copy it again") from None

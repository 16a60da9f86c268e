"""A plain table of numbers: a column for each channel, and perhaps a header, a time column and comments."""

import re
from functools import partial
from pathlib import Path

import numpy as np

from edge.errors import UserError
from edge.formats.recording import Channel, Pieces
from edge.formats.table import Table, cells_of
from edge.formats.timing import rate_of, unpacked
from host_tools.formats.channels import is_unit, kind_by_name

_NUMBER = re.compile(r"[-+−]?(\d+[.,]?\d*|[.,]\d+)(e[-+]?\d+)?|nan|n/?a", re.IGNORECASE)
_TIME = re.compile(r"t|(elapsed[ _]?)?time([ _]?stamps?)?|sec(ond)?s?", re.IGNORECASE)
_STATED_RATE = re.compile(
    r"sampl\w* ?(?:rate|freq\w*)\D{0,12}(\d+(?:,\d{3})?(?:[.,]\d+)?) ?(k(?=hz))?", re.IGNORECASE
)
_SECONDS = {"": 1.0, "s": 1.0, "sec": 1.0, "seconds": 1.0, "ms": 1e-3, "us": 1e-6, "µs": 1e-6, "min": 60.0}
# Names that say nothing, so that the file's own name may.
_BARE = re.compile(r"|left|right|value|signal|column 1", re.IGNORECASE)


def channels_of(
    path: Path, head: list[str], given_rate: float | None, notes: list[str]
) -> list[Channel] | None:
    """None if it is no table. A rate that nothing settles is NaN."""
    if not (layout := _layout(head)):
        return None
    delimiter, skip = layout
    rows = [cells_of(line, delimiter) for line in head[skip:] if not line.startswith("#")]
    above = "".join(head[:skip])
    names, units = zip(*_headings(head[:skip], delimiter, rows), strict=True)
    table = Table(path, delimiter, skip, list(names))
    numeric = [
        at
        for at, name in enumerate(names)
        if kind_by_name(name) or any(_NUMBER.fullmatch(cell) for row in rows for cell in row[at : at + 1])
    ]
    time = next((at for at in numeric if _TIME.fullmatch(names[at])), None)
    rate = given_rate or np.nan
    if time is None and not given_rate:
        if found := _STATED_RATE.search(above):
            figure = re.sub(r",(?=\d{3}(?!\d))", "", found[1]).replace(",", ".")
            rate = float(figure) * (1000 if found[2] else 1) or np.nan
        elif found := re.search(r"(?<![\d.])([1-9]\d*(?:\.\d+)?) ?hz", path.name, re.IGNORECASE):
            rate = float(found[1])
            notes.append(f"the rate is taken from the file's name, {rate:g} Hz; --rate says otherwise")
    counts = "counts" if re.search(r"^#\s*Resolution", above, re.MULTILINE) else ""

    channels = []
    for at in numeric:
        if at == time:
            continue
        if time is None or given_rate:
            read = partial(table.column, at, 1.0 if np.isnan(rate) else rate)
        else:
            read = partial(_timed, table, time, at, units[time])
            rate = rate_of(path, read())
        bare = _BARE.fullmatch(names[at]) and (names[at] != "column 1" or len(names) == 1)
        kind = kind_by_name(path.name.partition(".")[0] if bare else names[at])
        channels.append(
            Channel(names[at] or path.name.partition(".")[0], kind, rate, units[at] or counts, read)
        )
    return channels


def _layout(head: list[str]) -> tuple[str, int] | None:
    """The separator, and how many lines come before the numbers."""
    rows = [
        (at, line) for at, line in enumerate(head) if line.strip(" \t\r\n,;") and not line.startswith("#")
    ]
    if not rows:
        return None
    last = rows[-1][1].strip()
    delimiter = next((mark for mark in ";\t|," if mark in last), " " if " " in last else ",")
    if (
        delimiter == ","
        and len(cells_of(last, ",")) > 1
        and not any("," in line and not _is_data(line, ",") for _, line in rows)
    ):
        # With no header that has commas, "1,5" may be one number.
        headed = not _is_data(rows[0][1], ",")
        delimiter = ";" if headed and all(_NUMBER.fullmatch(line.strip()) for _, line in rows[-3:]) else ","
    width = min(
        len(cells_of(line.strip(), delimiter))
        for _, line in rows[-20:]
        if _is_data(line, delimiter) or line is rows[-1][1]
    )
    data = (
        at
        for at, line in rows
        if _is_data(line, delimiter) and len(cells_of(line.strip(), delimiter)) >= width - 1
    )
    skip = next(data, None)
    return None if skip is None or not _is_data(last, delimiter) else (delimiter, skip)


def _is_data(line: str, delimiter: str) -> bool:
    cells = [cell for cell in cells_of(line, delimiter) if cell]
    return bool(cells) and 2 * sum(bool(_NUMBER.fullmatch(cell)) for cell in cells) >= len(cells)


def _headings(above: list[str], delimiter: str, data: list[list[str]]) -> list[tuple[str, str]]:
    """Each column's name and unit: from a header, a header over a row of units, or a comment of labels."""
    rows = [
        cells_of(line.lstrip("# "), delimiter)
        for line in above
        if line.strip(" \t\r\n,;") and ":=" not in line
    ]
    if found := re.search(r"^#\s*Labels\s*:=(.*)", "".join(above), re.MULTILINE):
        rows = [found[1].split()]
    # A header may name a last column, of markers say, that these first rows leave out.
    filled = max(at + 1 for row in data for at, cell in enumerate(row) if cell)
    rows = [row for row in rows if len(row) >= filled and (any(row[filled - 1 :]) or filled == 1)]
    width = max([filled, *map(len, rows[-1:])])
    rows = [(row + [""] * width)[:width] for row in rows]
    if len(rows) > 1 and all(_is_any_unit(cell.strip("()[]-")) or not cell.strip("-") for cell in rows[-1]):
        return [(name, unit.strip("()[]-")) for name, unit in zip(rows[-2], rows[-1], strict=True)]
    if not rows or not any(rows[-1]):
        return [(f"column {at + 1}", "") for at in range(width)]
    return [_split_unit(cell) if cell else (f"column {at + 1}", "") for at, cell in enumerate(rows[-1])]


def _is_any_unit(text: str) -> bool:
    return is_unit(text) or text.lower() in _SECONDS


def _split_unit(cell: str) -> tuple[str, str]:
    if found := re.fullmatch(r"(.*?)\s*[(\[](.*)[)\]]", cell):
        return found[1], found[2]
    found = re.fullmatch(r"(?:(.*)[ _/])?(\w+)", cell)
    # A lone s or seconds is a name, for the time.
    unit = found and _is_any_unit(found[2]) and (found[1] or not _TIME.fullmatch(cell))
    return (found[1] or "", found[2]) if found and unit else (cell, "")


def _timed(table: Table, time: int, value: int, unit: str) -> Pieces:
    if unit.lower() not in _SECONDS:
        raise UserError(f"{table.path}: its times are in {unit!r}; give them in s or ms, or give --rate")
    times, values = next(table.series(time, value), (np.zeros(1), np.zeros(1)))
    # In seconds that would be the year 5000, so it is the epoch in milliseconds.
    scale = 1e-3 if not unit and 1e11 < times[0] < 1e14 else _SECONDS[unit.lower()]
    # A slow channel is often written on every so-manyth row, and its empty cells are then no gaps.
    known = np.flatnonzero(~np.isnan(values))
    sparse = len(known) > 2 and np.median(np.diff(known)) > 1
    pieces = (
        (times[kept] * scale, values[kept])
        for times, values in table.series(time, value)
        for kept in [~(sparse & np.isnan(values))]
    )
    return unpacked(piece for piece in pieces if len(piece[0]))

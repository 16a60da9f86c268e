"""The CSV exports of Delsys's two programs, EMGworks and Trigno Discover."""

import re
from functools import partial
from itertools import accumulate
from pathlib import Path

from edge.errors import UserError
from edge.formats.recording import Channel
from edge.formats.table import DELIMITERS, Table, cells_of
from edge.formats.timing import rate_of
from host_tools.formats.channels import kind_by_name

_FRAME_S = 0.0135


def channels_of(path: Path, head: list[str]) -> list[Channel] | None:
    """None if it is neither."""
    for number, line in enumerate(head):
        if found := re.match(rf'\s*"?X ?\[s\]"? *([{DELIMITERS}])', line, re.IGNORECASE):
            return _emgworks(path, head, number, found[1])
        if found := re.match(rf'"?Application:"?([{DELIMITERS}]).*Trigno Discover', line):
            return _discover(path, head, found[1])
    return None


def _emgworks(path: Path, head: list[str], header: int, delimiter: str) -> list[Channel]:
    """Pairs of columns: each channel has its own times."""
    table = Table(path, delimiter, header + 1, cells_of(head[header], delimiter))
    stated = dict(
        re.findall(r"Label: (.*?) Sampling frequency:.* Unit: (\S+) Domain", "".join(head[:header]))
    )
    channels = []
    for at in range(1, len(table.names), 2):
        name, unit = _split_unit(table.names[at])
        sensor, _, signal = name.rpartition(":")
        kind, read = _kind(sensor, signal), partial(table.series, at - 1, at)
        channels.append(
            Channel(name, kind, rate_of(path, read()), unit or stated.get(name, "V" if kind else ""), read)
        )
    return channels


def _discover(path: Path, head: list[str], delimiter: str) -> list[Channel]:
    """Rows of sensors, modes, channels and perhaps rates. A slow channel's samples are packed at the top."""
    rows = [cells_of(line, delimiter) for line in head]
    modes = next((at for at, row in enumerate(rows[:-1]) if row and row[0].startswith("sensor mode")), None)
    if not modes:
        raise UserError(f"{path} has no row of sensor modes; export it from Trigno Discover again")
    names, skip = rows[modes + 1], modes + 2
    rates = [""] * len(names)
    while skip < len(rows) and re.fullmatch(r"[-\d.,]+ ?(Hz|s)", next(filter(None, rows[skip]), "")):
        if any(cell.endswith("Hz") for cell in rows[skip]):
            rates = rows[skip] + rates
        skip += 1
    table = Table(path, delimiter, skip, names)
    # A sensor's name stands over its first column only.
    sensors = accumulate(rows[modes - 1] + [""] * len(names), _newer)

    channels = []
    for at, (cell, sensor, stated) in enumerate(zip(names, sensors, rates, strict=False)):
        if not cell or "Time Series" in cell:
            continue
        signal, unit = _split_unit(cell)
        if unit.endswith("Hz"):  # version 1.4 puts the rate there, and leaves the unit out
            stated, unit = unit, ""
        kind, rate = _kind(sensor, signal), _rate(stated)
        if at and "Time Series" in names[at - 1]:
            read = partial(table.series, at - 1, at)
            rate = rate or rate_of(path, read())
        elif rate:
            read = partial(table.column, at, rate)
        else:
            continue  # a channel that was switched off
        channels.append(Channel(f"{sensor}: {signal}", kind, rate, unit or ("mV" if kind else ""), read))
    return channels


def _newer(before: str, name: str) -> str:
    return name or before


def _kind(sensor: str, signal: str) -> str | None:
    """People name sensors as they like, so the signal decides. But an EKG sensor's is called EMG."""
    kind = kind_by_name(signal)
    return "ecg" if kind == "emg" and kind_by_name(sensor) == "ecg" else kind


def _split_unit(cell: str) -> tuple[str, str]:
    found = re.fullmatch(r"(.*?)\s*(?:\[(.*)\]|\((?!IM\))([^()]*(?:\(s\))?)\))", cell)
    return (found[1], found[2] or found[3] or "") if found else (cell, "")


def _rate(stated: str) -> float:
    """0 if there is none. Trigno's are whole samples a frame, which undoes an export's rounding."""
    found = re.fullmatch(r"(\d+(?:[.,]\d+)?) ?Hz", stated)
    rate = float(found[1].replace(",", ".")) if found else 0.0
    exact = round(rate * _FRAME_S) / _FRAME_S
    return round(exact, 4) if abs(exact - rate) < 1 and rate > 50 else rate

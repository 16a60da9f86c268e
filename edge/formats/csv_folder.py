"""The CSV folder: the way in and out for people's own data."""

import json
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

from edge.errors import UserError
from edge.formats.csv_marks import NO, RATING_FILES, YES, read_marks
from edge.formats.csv_streams import COLUMNS, read_stream
from edge.formats.recording import (
    ORIGINS,
    UNITS,
    About,
    Channel,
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
FILES = {
    META,
    *(f"{name}.csv" for name in (*SIGNALS, *COLUMNS, *RATING_FILES.values(), "beats", "blocks", "phases")),
}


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

    marks = read_marks(files)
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
    if not {pilot, aborted} <= YES | NO:
        raise UserError(f"{path}: pilot or aborted is neither true nor false; make it one")
    return About(
        given.get("operator") or folder.resolve().name,
        origin,
        pilot in YES,
        aborted in YES,
        session=given.get("session", ""),
        part=0,
    )


def _files(folder: Path) -> dict[str, Path]:
    return {path.name.lower(): path for path in sorted(folder.iterdir())}


def _signal(table: Table, column: str) -> Pieces:
    return unpacked(table.series(table.names.index("t"), table.names.index(column)))

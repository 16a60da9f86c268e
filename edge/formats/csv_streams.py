"""A CSV folder's face.csv, motion.csv and context.csv, which are read a row at a time."""

import csv
from collections.abc import Iterable, Iterator
from math import isfinite, isnan
from pathlib import Path

from edge.events import CONTEXT, EXPRESSIONS, JOINTS, Context, Face, Pose
from edge.formats.recording import Streamed
from edge.formats.table import Table

COLUMNS = {
    "face": EXPRESSIONS,
    "motion": tuple(f"{joint}_{axis}" for joint in JOINTS for axis in "xyz"),
    "context": CONTEXT,
}
MAGNITUDES = tuple(f"m{number}" for number in range(1, 93))


def read_stream(path: Path, kind: str) -> Iterator[Streamed]:
    """A row with an empty cell says that nobody was in view. In the context, such a cell is unknown."""
    table = Table.with_columns(path, "t", *(() if kind == "context" else COLUMNS[kind]))
    before = -float("inf")
    more = MAGNITUDES if set(MAGNITUDES) <= set(table.names) else ()
    for line, cells in table.records():
        t, *values = (table.number(line, cells.get(name, "")) for name in ("t", *COLUMNS[kind], *more))
        if not before <= t < 1e12:
            raise table.error(line, "t is missing or goes back; give seconds, in order")
        before, count = t, len(COLUMNS[kind])
        if kind == "context":
            yield Context(
                t,
                {
                    name: round(value) if isfinite(value) else -1
                    for name, value in zip(CONTEXT, values, strict=False)
                },
            )
            continue
        own, rest = (part if all(map(isfinite, part)) else [] for part in (values[:count], values[count:]))
        if not all(isnan(value) or abs(value) < 50 for value in values[:count]):
            raise table.error(line, "a value is past 50; give metres, radians and widths across the eyes")
        yield Face(t, t, own) if kind == "face" else Pose(t, t, own, rest)


def write_stream(
    path: Path, kind: str, events: Iterable[Streamed], start: float = 0.0, magnitudes: bool = False
) -> None:
    names = (*COLUMNS[kind], *MAGNITUDES * magnitudes)
    with path.open("x", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(("t", *names))
        for event in events:
            row: list[float | str]
            if isinstance(event, Context):
                t, row = event.t, [event.values.get(name, "") for name in names]
            else:
                t, row = (
                    event.taken,
                    [*event.values] if isinstance(event, Face) else [*event.joints, *event.magnitudes],
                )
            writer.writerow([round(t - start, 4), *(row + [""] * len(names))[: len(names)]])

"""Benchmarks. Each yields rows of a name, a figure and its unit."""

from collections.abc import Iterator

Rows = Iterator[tuple[str, float, str]]

# Each benchmark's module. Only the quick ones run unasked: the others take minutes, or need real data.
QUICK = {
    "live": "live",
    "dashboard": "live",
    "replay": "files",
    "links": "links",
}
BENCHMARKS = QUICK | {
    "model": "models",
    "convert": "files",
    "crash": "crash",
    "shift": "shift",
    "tower": "tower",
    "tasks": "tower",
    "loop": "loop",
    "person": "person",
}
BENCHMARKS |= dict.fromkeys(("beats", "maus", "realism"), "real")

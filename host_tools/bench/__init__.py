"""Benchmarks. Each yields rows of a name, a figure and its unit."""

from collections.abc import Iterator

Rows = Iterator[tuple[str, float, str]]

# Each benchmark's module. These run unasked.
USUAL = {
    "live": "live",
    "latency": "latency",
    "modbus": "live",
    "dashboard": "live",
    "stages": "stages",
    "replay": "files",
    "commands": "commands",
    "devices": "devices",
    "links": "links",
}
# The others take long, or need much room, a clone, or real data.
ON_REQUEST = {
    "study": "commands",
    "model": "models",
    "convert": "files",
    "crash": "crash",
    "shift": "shift",
    "tower": "tower",
    "tasks": "tower",
    "loop": "loop",
    "person": "person",
    **dict.fromkeys(("beats", "maus", "realism"), "real"),
}
BENCHMARKS = USUAL | ON_REQUEST

"""Benchmarks. Each yields rows of a name, a figure and its unit."""

from collections.abc import Iterator

Rows = Iterator[tuple[str, float, str]]

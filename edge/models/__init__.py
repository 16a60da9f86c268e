"""The bundles that ship."""

from collections.abc import Iterable
from pathlib import Path

SHIPPED = Path(__file__).parent


def shipped_for(inputs: Iterable[str]) -> Path | None:
    """The trust model that knows these inputs, where the usual one does not."""
    return SHIPPED / "watchful" if {"face", "motion"} & set(inputs) else None

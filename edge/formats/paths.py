"""How a recording's files are named."""

from pathlib import Path

SUFFIX = ".mcap"


def corrections_of(path: Path) -> Path:
    """Beside a recording, the blocks that stand in for its own."""
    return path.with_suffix(".blocks.csv")

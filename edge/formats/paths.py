"""How a recording's files are named."""

import re
import secrets
import time
from pathlib import Path

SUFFIX = ".mcap"


def new_session() -> str:
    """A name that says nothing of the operator."""
    return f"{time.strftime('%Y%m%d-%H%M%S')}-{secrets.token_hex(3)}"


def is_our_session(name: str) -> bool:
    return bool(re.fullmatch(r"\d{8}-\d{6}-[0-9a-f]{6}", name))


def corrections_of(path: Path) -> Path:
    """Beside a recording, the blocks that stand in for its own."""
    return path.with_suffix(".blocks.csv")

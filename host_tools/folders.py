"""Output folders. Nothing is overwritten, and a failure leaves nothing half made."""

import os
import shutil
import tempfile
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path

from edge.errors import UserError


def require_empty(out: Path, but: Collection[str] = ()) -> None:
    if out.exists() and (not out.is_dir() or any(path.name not in but for path in out.iterdir())):
        raise UserError(f"{out} already exists, and nothing is overwritten; name a new or empty folder")


@contextmanager
def new_folder(out: Path) -> Iterator[Path]:
    """Yields a draft, which becomes `out` if all goes well. Only its owner can read it."""
    require_empty(out)
    out = out.resolve()
    _make_parent(out)
    draft = Path(tempfile.mkdtemp(prefix=f".{out.name}.", dir=out.parent))
    try:
        yield draft
        if out.exists():  # it may be somebody's working directory, so it stays
            require_empty(out)
            for path in list(draft.iterdir()):
                shutil.move(path, out)
        else:
            draft.rename(out)
    finally:
        shutil.rmtree(draft, ignore_errors=True)


@contextmanager
def new_file(out: Path, option: str = "--out") -> Iterator[Path]:
    """Yields a path to write, which becomes `out` if all goes well."""
    if out.exists():
        raise UserError(f"{out} already exists, and nothing is overwritten; name a new file with {option}")
    _make_parent(out)
    with tempfile.TemporaryDirectory(prefix=f".{out.name}.", dir=out.parent) as folder:
        yield (draft := Path(folder, out.name))
        draft.rename(out)


def _make_parent(out: Path) -> None:
    out.parent.mkdir(parents=True, exist_ok=True)
    if not os.access(out.parent, os.W_OK):  # or the error would name the draft
        raise UserError(
            f"{out} cannot be written, since {out.parent.absolute()} is not yours; name another place"
        )

"""The laptop's end of pull. A recording only ever grows, so a part of it can be carried on from."""

import shutil
from collections import deque
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path
from typing import Any

from tqdm import tqdm

from edge.disk import rename, sync
from edge.errors import UserError
from edge.formats.paths import SUFFIX, corrections_of
from host_tools.remote.recordings import hashed
from host_tools.remote.ssh import Channel

Row = dict[str, Any]


def pull(channel: Channel, folder: Path) -> Iterator[Row]:
    """Says of each recording whether it is `new`, `longer`, the `same`, in `conflict` or `withdrawn`."""
    channel.say(do="offer")
    offered = channel.hear()
    files, withdrawn = offered["files"], set(offered.get("withdrawn", ()))
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    for path in sorted(folder.glob(f"*{SUFFIX}")):
        if path.stem.removeprefix(".").rpartition("-")[0] in withdrawn:
            corrections_of(path).unlink(missing_ok=True)
            path.unlink()
            yield _row(path, "withdrawn", 0)
    total, rows = sum(file["size"] for file in files), deque[Future[Row]]()
    # Files are checked and synced while the next one comes.
    with (
        tqdm(total=total, unit="B", unit_scale=True, disable=None, leave=False) as progress,
        ThreadPoolExecutor() as pool,
    ):
        for file in files:
            path, size, before = folder / Path(file["name"]).name, file["size"], progress.n
            if path.exists() and path.stat().st_size >= size:
                rows.append(pool.submit(_compare, path, size, file["sha256"]))
            else:
                fetched = _fetch(channel, path, size, file["sha256"], progress)
                rows.append(pool.submit(_keep, path, size, fetched))
            progress.update(before + size - progress.n)
            while rows and rows[0].done():
                yield rows.popleft().result()
        yield from (row.result() for row in rows)


def _compare(path: Path, size: int, digest: str) -> Row:
    same = path.stat().st_size == size and hashed(path, size).hexdigest() == digest
    return _row(path, "same" if same else "conflict", size)


def _fetch(channel: Channel, path: Path, size: int, digest: str, progress: "tqdm[Any]") -> int:
    """Into its draft. Returns how many bytes came."""
    draft, fetched = _draft_of(path), 0
    if path.exists() and not draft.exists():
        shutil.copyfile(path, draft)
    for mode in ("ab", "wb"):  # from where it was cut, and failing that from the start
        with draft.open(mode) as file:
            start = min(file.tell(), size)
            file.truncate(start)
            channel.say(do="send", name=path.name, start=start, size=size)
            found = hashed(draft, start)
            channel.hear()
            for piece in channel.pieces(size - start):
                fetched += file.write(piece)
                found.update(piece)
                progress.update(len(piece))
        if found.hexdigest() == digest:
            return fetched
    draft.unlink()
    raise UserError(f"{path.name} fails its checksum; run this again, and if it repeats change the Pi's card")


def _keep(path: Path, size: int, fetched: int) -> Row:
    """The draft takes its place, unless what is here is not the draft's start."""
    draft, had = _draft_of(path), path.stat().st_size if path.exists() else 0
    if had and hashed(path, had).digest() != hashed(draft, had).digest():
        draft.unlink()
        return _row(path, "conflict", size, fetched)
    with draft.open("ab") as file:
        sync(file)
    rename(draft, path)
    return _row(path, "longer" if had else "new", size, fetched)


def _draft_of(path: Path) -> Path:
    return path.with_name(f".{path.name}")


def _row(path: Path, result: str, size: int, fetched: int = 0) -> Row:
    return {"file": str(path), "result": result, "bytes": size, "fetched": fetched}

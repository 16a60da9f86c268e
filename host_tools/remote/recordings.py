"""Recordings from the Pi to a laptop. One only ever grows, so a part of it can be carried on from."""

import hashlib
import json
import shutil
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from tqdm import tqdm

from edge.disk import rename, replace_file, sync
from edge.errors import UserError
from edge.formats.paths import SUFFIX, corrections_of
from edge.site import Site
from edge.state import WITHDRAWN
from host_tools.remote.ssh import Channel

_SUMS = "checksums.json"
_PIECE = 1 << 20


def offer(site: Site, channel: Channel) -> None:
    """On the Pi: list recordings and their corrections. Hashes are kept, since an SD card reads slowly."""
    known: dict[str, str] = {}
    with suppress(FileNotFoundError, ValueError):
        known = json.loads((site.state / _SUMS).read_bytes())
    files, sums = [], {}
    recordings = sorted(site.recordings.glob(f"[!.]*{SUFFIX}"))
    for path in [*recordings, *filter(Path.is_file, map(corrections_of, recordings))]:
        about = path.stat()
        key = f"{about.st_ino} {about.st_size} {about.st_mtime_ns}"
        sums[key] = known.get(key) or _digest(path, about.st_size)
        files.append({"name": path.name, "size": about.st_size, "sha256": sums[key]})
    with suppress(OSError):  # a full disk is just when they have to come off
        replace_file(site.state / _SUMS, json.dumps(sums).encode())
    channel.say(files=files, withdrawn=[path.name for path in (site.state / WITHDRAWN).glob("*")])


def send(site: Site, channel: Channel, name: str, start: int, size: int) -> None:
    pieces = _pieces(site.recordings / Path(name).name, start, size)
    first = next(pieces, b"")  # so that a file which has gone is an error, not a silence
    channel.say(first)
    for piece in pieces:
        channel.write(piece)


def pull(channel: Channel, folder: Path) -> Iterator[dict[str, Any]]:
    """Says of each recording whether it is `new`, `longer`, the `same`, in `conflict` or `withdrawn`."""
    channel.say(do="offer")
    offered = channel.hear()
    files, withdrawn = offered["files"], set(offered.get("withdrawn", ()))
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    for path in sorted(folder.glob(f"*{SUFFIX}")):
        if path.stem.removeprefix(".").rpartition("-")[0] in withdrawn:
            corrections_of(path).unlink(missing_ok=True)
            path.unlink()
            yield {"file": str(path), "result": "withdrawn", "bytes": 0, "fetched": 0}
    with tqdm(
        total=sum(file["size"] for file in files), unit="B", unit_scale=True, disable=None, leave=False
    ) as progress:
        for file in files:
            path, size, before = folder / Path(file["name"]).name, file["size"], progress.n
            result, fetched = _fetch(channel, path, size, file["sha256"], progress)
            progress.update(before + size - progress.n)
            yield {"file": str(path), "result": result, "bytes": size, "fetched": fetched}


def _fetch(channel: Channel, path: Path, size: int, digest: str, progress: "tqdm[Any]") -> tuple[str, int]:
    if (had := path.stat().st_size if path.exists() else 0) >= size and path.exists():
        return "same" if had == size and _digest(path, size) == digest else "conflict", 0
    draft = path.with_name(f".{path.name}")
    if had and not draft.exists():
        shutil.copyfile(path, draft)
    fetched = 0
    for mode in ("ab", "wb"):  # from where it was cut, and failing that from the start
        with draft.open(mode) as file:
            start = min(file.tell(), size)
            file.truncate(start)
            channel.say(do="send", name=path.name, start=start, size=size)
            channel.hear()
            for piece in channel.pieces(size - start):
                fetched += file.write(piece)
                progress.update(len(piece))
            sync(file)
        if _digest(draft, size) == digest:
            break
    else:
        draft.unlink()
        raise UserError(
            f"{path.name} fails its checksum; run this again, and if it repeats change the Pi's card"
        )
    if had and _digest(path, had) != _digest(draft, had):
        draft.unlink()
        return "conflict", fetched
    rename(draft, path)
    return "longer" if had else "new", fetched


def _pieces(path: Path, start: int, end: int) -> Iterator[bytes]:
    with path.open("rb") as file:
        file.seek(start)
        while piece := file.read(min(_PIECE, end - file.tell())):
            yield piece


def _digest(path: Path, size: int) -> str:
    digest = hashlib.sha256()
    for piece in _pieces(path, 0, size):
        digest.update(piece)
    return digest.hexdigest()

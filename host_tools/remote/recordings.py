"""The Pi's end of pull: it lists its recordings, and sends any part of one."""

import hashlib
import json
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from edge.disk import replace_file
from edge.formats.paths import SUFFIX, corrections_of
from edge.state import WITHDRAWN
from host_tools.remote.ssh import Channel

if TYPE_CHECKING:  # the laptop has no site, and starts sooner without
    from edge.site import Site

_SUMS = "checksums.json"
_PIECE = 1 << 18


def offer(site: "Site", channel: Channel) -> None:
    """List recordings and their corrections. Hashes are kept, since an SD card reads slowly."""
    known: dict[str, str] = {}
    with suppress(FileNotFoundError, ValueError):
        known = json.loads((site.state / _SUMS).read_bytes())

    def described(path: Path) -> tuple[str, dict[str, object]]:
        about = path.stat()
        key = f"{about.st_ino} {about.st_size} {about.st_mtime_ns}"
        digest = known.get(key) or hashed(path, about.st_size).hexdigest()
        return key, {"name": path.name, "size": about.st_size, "sha256": digest}

    recordings = sorted(site.recordings.glob(f"[!.]*{SUFFIX}"))
    paths = [*recordings, *filter(Path.is_file, map(corrections_of, recordings))]
    with ThreadPoolExecutor(2) as pool:  # the other cores are the service's
        files = list(pool.map(described, paths))
    with suppress(OSError):  # a full disk is just when they have to come off
        replace_file(site.state / _SUMS, json.dumps({key: file["sha256"] for key, file in files}).encode())
    withdrawn = [path.name for path in (site.state / WITHDRAWN).glob("*")]
    channel.say(files=[file for _, file in files], withdrawn=withdrawn)


def send(site: "Site", channel: Channel, name: str, start: int, size: int) -> None:
    pieces = _pieces(site.recordings / Path(name).name, start, size)
    first = next(pieces, b"")  # so that a file which has gone is an error, not a silence
    channel.say(first)
    for piece in pieces:
        channel.write(piece)


def hashed(path: Path, size: int) -> "hashlib._Hash":
    """Of so much of its start."""
    found = hashlib.sha256()
    for piece in _pieces(path, 0, size):
        found.update(piece)
    return found


def _pieces(path: Path, start: int, end: int) -> Iterator[bytes]:
    with path.open("rb") as file:
        file.seek(start)
        while piece := file.read(min(_PIECE, end - file.tell())):
            yield piece

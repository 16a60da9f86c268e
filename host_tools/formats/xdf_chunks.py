"""The bytes of an XDF file, a little at a time. pyxdf can only read one whole."""

import mmap
import struct
from collections.abc import Iterable, Iterator
from io import SEEK_CUR
from pathlib import Path

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from edge.events import Floats

MAGIC = b"XDF:"
HEADER, SAMPLES, OFFSET, FOOTER = 2, 3, 4, 6
_BOUNDARY = bytes.fromhex("43a546dccbf5410fb30ed5467383cbe4")
PIECE, _PIECE_BYTES = 1 << 14, 1 << 20


def chunk(tag: int, stream: int, content: bytes) -> bytes:
    return struct.pack("<BIHI", 4, len(content) + 6, tag, stream) + content


def samples_chunk(stream: int, times: Floats, rows: NDArray[np.generic]) -> bytes:
    packed = np.empty(len(times), [("stamped", "u1"), ("t", "<f8"), ("row", rows.dtype, rows.shape[1:])])
    packed["stamped"], packed["t"], packed["row"] = 8, times, rows
    return chunk(SAMPLES, stream, struct.pack("<BI", 4, len(times)) + packed.tobytes())


def chunks(path: Path, tags: Iterable[int], only: int | None = None) -> Iterator[tuple[int, int, bytes]]:
    """Tag, stream and content. After damage it goes on from the next boundary, as the format intends."""
    with path.open("rb") as file:
        if file.read(4) != MAGIC:
            raise ValueError("it does not begin as one")
        end = path.stat().st_size
        while first := file.read(1):
            length = int.from_bytes(file.read(first[0]), "little") if first[0] in (1, 4, 8) else 0
            if not 6 <= length <= end - file.tell():
                with mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as whole:
                    found = whole.find(_BOUNDARY, file.tell())
                file.seek(end if found < 0 else found + len(_BOUNDARY))
                continue
            tag, stream = struct.unpack("<HI", file.read(6))
            if tag in tags and only in (None, stream):
                yield tag, stream, file.read(length - 6)
            else:
                file.seek(length - 6, SEEK_CUR)


def samples(
    path: Path, stream: int, kind: np.dtype[np.generic], count: int, period: float, column: int = 0
) -> Iterator[tuple[Floats, Floats]]:
    """One of the stream's `count` channels, with the times as its own clock gave them."""
    last = 0.0
    for data, starts in _batches(path, stream, 1 + count * kind.itemsize):
        stamped = data[starts] > 0
        stamps = np.r_[last, _taken(data, starts[stamped] + 1, np.dtype("<f8"))]
        # A sample with no time of its own comes one period after the one before.
        which = stamped.cumsum()
        since = np.arange(len(starts)) - np.r_[-1, np.flatnonzero(stamped)][which]
        last = (times := stamps[which] + since * period)[-1]
        yield times, _taken(data, starts + 1 + 8 * stamped + column * kind.itemsize, kind)


def _batches(path: Path, stream: int, size: int) -> Iterator[tuple[NDArray[np.uint8], NDArray[np.intp]]]:
    """Bytes, and where each sample starts in them."""
    data, starts = bytearray(), list[int]()
    for _, _, content in chunks(path, [SAMPLES], stream):
        before, at = len(starts), len(data) + 1 + sum(content[:1])
        data += content
        end = len(data)
        while at < end:
            starts.append(at)
            at += size + 8 if data[at] else size
        if at != end:  # damaged
            del starts[before:]
        if starts and (len(starts) >= PIECE or end >= _PIECE_BYTES):
            yield np.frombuffer(data + bytes(8), np.uint8), np.array(starts)
            data, starts = bytearray(), []
    if starts:
        yield np.frombuffer(data + bytes(8), np.uint8), np.array(starts)


def _taken(data: NDArray[np.uint8], starts: NDArray[np.intp], kind: np.dtype[np.generic]) -> Floats:
    return sliding_window_view(data, kind.itemsize)[starts].view(kind)[:, 0].astype(np.float64)

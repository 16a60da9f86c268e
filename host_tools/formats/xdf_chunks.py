"""The bytes of an XDF file, a little at a time. pyxdf can only read one whole."""

import gzip
import struct
from collections.abc import Container, Iterator
from pathlib import Path
from typing import IO, Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from edge.events import Floats

MAGIC = b"XDF:"
HEADER, SAMPLES, OFFSET, FOOTER = 2, 3, 4, 6
_BOUNDARY = bytes.fromhex("43a546dccbf5410fb30ed5467383cbe4")
LATEST_S = 1e12
_LONGEST = 1 << 28  # bytes; a recorder writes twice a second
PIECE, _PIECE_BYTES = 1 << 14, 1 << 20


def chunk(tag: int, stream: int, content: bytes) -> bytes:
    return struct.pack("<BIHI", 4, len(content) + 6, tag, stream) + content


def samples_chunk(stream: int, times: Floats, rows: NDArray[np.generic]) -> bytes:
    packed = np.empty(len(times), [("stamped", "u1"), ("t", "<f8"), ("row", rows.dtype, rows.shape[1:])])
    packed["stamped"], packed["t"], packed["row"] = 8, times, rows
    return chunk(SAMPLES, stream, struct.pack("<BI", 4, len(times)) + packed.tobytes())


def chunks(path: Path, tags: Container[int], only: int | None = None) -> Iterator[tuple[int, int, bytes]]:
    """Tag, stream and content. After damage it goes on from the next boundary, as the format intends."""
    opener: Any = gzip.open if path.suffix.lower() == ".xdfz" else open
    with opener(path, "rb") as file:
        if file.read(4) != MAGIC:
            raise ValueError("it does not begin as one")
        while first := file.read(1):
            length = int.from_bytes(file.read(first[0]), "little") if first[0] in (1, 4, 8) else 0
            body = file.read(length) if 6 <= length <= _LONGEST else b""
            if not body or len(body) < length:
                file.seek(file.tell() - len(body))
                _pass_boundary(file)
                continue
            tag, stream = struct.unpack_from("<HI", body)
            if tag in tags and only in (None, stream):
                yield tag, stream, body[6:]


def _pass_boundary(file: IO[bytes]) -> None:
    seen = b""
    while more := file.read(1 << 16):
        if (at := (seen := seen[-len(_BOUNDARY) :] + more).find(_BOUNDARY)) >= 0:
            file.seek(file.tell() - len(seen) + at + len(_BOUNDARY))
            return


def samples(
    path: Path, stream: int, kind: np.dtype[np.generic], count: int, period: float, column: int
) -> Iterator[tuple[Floats, Floats]]:
    """One of the stream's `count` channels, with the times as its own clock gave them."""
    last = 0.0
    for data, starts in _batches(path, stream, 1 + count * kind.itemsize):
        stamps, has_stamp = _taken(data, starts + 1, np.dtype("<f8")), data[starts] > 0
        stamped = has_stamp & (np.abs(stamps) < LATEST_S)
        stamps = np.r_[last, stamps[stamped]]
        # A sample with no time of its own, or a senseless one, comes one period after the one before.
        which = stamped.cumsum()
        since = np.arange(len(starts)) - np.r_[-1, np.flatnonzero(stamped)][which]
        last = (times := stamps[which] + since * period)[-1]
        yield times, _taken(data, starts + 1 + 8 * has_stamp + column * kind.itemsize, kind)


def _batches(path: Path, stream: int, size: int) -> Iterator[tuple[NDArray[np.uint8], NDArray[np.intp]]]:
    """Bytes, and where each sample starts in them."""
    data, starts = bytearray(), list[int]()
    for _, _, content in chunks(path, [SAMPLES], stream):
        head = 1 + sum(content[:1])
        before, at, stated = len(starts), len(data) + head, int.from_bytes(content[1:head], "little")
        data += content
        end = len(data)
        while at < end:
            starts.append(at)
            at += size + 8 if data[at] else size
        if at != end or len(starts) - before != stated:  # damaged
            del starts[before:]
        if starts and (len(starts) >= PIECE or end >= _PIECE_BYTES):
            yield np.frombuffer(data + bytes(8), np.uint8), np.array(starts)
            data, starts = bytearray(), []
    if starts:
        yield np.frombuffer(data + bytes(8), np.uint8), np.array(starts)


def _taken(data: NDArray[np.uint8], starts: NDArray[np.intp], kind: np.dtype[np.generic]) -> Floats:
    with np.errstate(invalid="ignore"):  # some NaNs object to being widened
        return sliding_window_view(data, kind.itemsize)[starts].view(kind)[:, 0].astype(np.float64)

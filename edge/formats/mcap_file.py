"""A recording's events in file order, so that one which was cut off opens up to its last whole message."""

import io
import json
import struct
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import fields
from pathlib import Path

from mcap import records
from mcap.data_stream import ReadDataStream
from mcap.exceptions import McapError
from mcap.opcode import Opcode
from mcap.reader import SeekingReader
from mcap.stream_reader import StreamReader, get_chunk_data_stream
from zstandard import ZstdError

from edge import events as ev
from edge.errors import UserError
from edge.formats import mcap_codec as codec
from edge.formats.recording import About

_MAX_RECORD = 64 << 20
_DAMAGE = (McapError, ZstdError, ValueError, struct.error, EOFError, OverflowError, MemoryError)
# A record begins with its kind and length; a message with its channel, a number, and two times.
_RECORD, _MESSAGE = struct.Struct("<BQ"), struct.Struct("<H4xQ8x")
Message = tuple[str, int, bytes]  # topic, time in nanoseconds, and content


def read_about(path: Path) -> About:
    """Quick: it reads only the head of the file."""
    with path.open("rb") as file:
        try:
            head = StreamReader(file, emit_chunks=True, record_size_limit=_MAX_RECORD).records
            _, metadata = next(head), next(head)
            if not isinstance(metadata, records.Metadata) or metadata.name != codec.METADATA:
                raise UserError(
                    f"{path} is an MCAP file of some other program; name one that cotrust recorded"
                )
            if int(metadata.metadata["format"]) > codec.FORMAT:
                raise UserError(
                    f"{path} is of a newer format, {metadata.metadata['format']}; upgrade cotrust"
                )
            about = json.loads(metadata.metadata["about"])
            return About(**{key.name: about[key.name] for key in fields(About) if key.name in about})
        except (*_DAMAGE, KeyError, TypeError):
            raise UserError(
                f"{path} is not a recording, or is cut before its first message; copy it again"
            ) from None


def stored_events(path: Path, wanted: Callable[[str], bool] = lambda _: True) -> Iterator[ev.Event]:
    return (event for event in settings_and_events(path, wanted, []) if not isinstance(event, ev.Settings))


def settings_and_events(
    path: Path, wanted: Callable[[str], bool], notes: list[str]
) -> Iterator[ev.Event | ev.Settings]:
    first: int | None = None
    nameless = 0
    for topic, at, data in _messages(path, notes):
        first = at if first is None else first
        nameless += not topic
        if topic and wanted(topic):
            try:
                yield from codec.decode(topic, data, (at - first) / 1e9)
            except (ValueError, TypeError, KeyError, IndexError):
                raise UserError(f"{path} has a {topic} message that is not ours; use the original") from None
    if nameless:
        notes.append(f"the damage took the topic of {nameless} more messages, which are left out too")


def _messages(path: Path, notes: list[str]) -> Iterator[Message]:
    topics: dict[int, str] = {}
    with path.open("rb") as file:
        damaged = 0
        try:
            for record in StreamReader(file, emit_chunks=True, record_size_limit=_MAX_RECORD).records:
                match record:
                    case records.Chunk():
                        try:
                            yield from _in_chunk(record, topics)
                        except _DAMAGE:
                            damaged += 1
                            topics |= _listed_topics(path) if damaged == 1 else {}  # it may have named some
                    case records.Channel():
                        topics[record.id] = record.topic
                    case records.Message():
                        yield topics.get(record.channel_id, ""), record.log_time, record.data
                    case records.DataEnd():
                        break
        except _DAMAGE:
            unread = path.stat().st_size - file.tell()
            notes.append(
                f"it is damaged, and its last {unread} bytes cannot be read"
                if unread > 0 and file.read(_MAX_RECORD).strip(b"\0")
                else "it was cut off, and is read up to its last whole message"
            )
        if damaged:
            notes.append(f"damaged stretches are left out: {damaged}")


def _listed_topics(path: Path) -> dict[int, str]:
    """By their channels' numbers, as the end of a whole file has them."""
    with path.open("rb") as file, suppress(*_DAMAGE, OSError):
        if summary := SeekingReader(file, record_size_limit=_MAX_RECORD).get_summary():
            return {number: channel.topic for number, channel in summary.channels.items()}
    return {}


def _in_chunk(chunk: records.Chunk, topics: dict[int, str]) -> list[Message]:
    """The library's own walk through a chunk would take a quarter of a replay's time."""
    if chunk.uncompressed_size > _MAX_RECORD:
        raise ValueError
    stream, length = get_chunk_data_stream(chunk, validate_crc=True)
    data, at, messages = stream.read(length), 0, []
    while at < length:
        opcode, size = _RECORD.unpack_from(data, at)
        start, at = at + _RECORD.size, at + _RECORD.size + size
        if opcode == Opcode.MESSAGE:
            channel, logged = _MESSAGE.unpack_from(data, start)
            messages.append((topics.get(channel, ""), logged, data[start + _MESSAGE.size : at]))
        elif opcode == Opcode.CHANNEL:
            named = records.Channel.read(ReadDataStream(io.BytesIO(data[start:at])))
            topics[named.id] = named.topic
    return messages

"""Reads a recording in file order, so that one which was cut off opens up to its last whole message."""

import io
import json
import struct
from collections import deque
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, fields, replace
from functools import partial
from pathlib import Path

import numpy as np
from mcap import records
from mcap.data_stream import ReadDataStream
from mcap.exceptions import McapError
from mcap.opcode import Opcode
from mcap.stream_reader import StreamReader, get_chunk_data_stream
from zstandard import ZstdError

from edge import events as ev
from edge.errors import UserError
from edge.formats import csv_folder
from edge.formats import mcap_codec as codec
from edge.formats.paths import corrections_of
from edge.formats.recording import UNITS, About, Channel, Mark, Pieces, Recording, Run, Streamed, channel_name
from edge.signals import units
from edge.signals.clock import DeviceClock
from edge.signals.track import kind_of
from edge.tower.tracker import Tower

_MAX_RECORD = 64 << 20
_DAMAGE = (McapError, ZstdError, ValueError, struct.error, EOFError, OverflowError, MemoryError)
_STREAMS = {"/face": "face", "/pose": "motion", "/context": "context"}
_PIECE_S = 10.0
# A record begins with its kind and length; a message with its channel, a number, and two times.
_RECORD, _MESSAGE = struct.Struct("<BQ"), struct.Struct("<H4xQ8x")

Message = tuple[str, int, bytes]  # topic, time in nanoseconds, and content


@dataclass
class Stored(Recording):
    """A recording whose events are played just as they were consumed."""

    settings_used: ev.Settings = field(default_factory=ev.Settings)

    has_corrections: bool = False

    def runs(self, stride: int = 1, corrected: bool = False) -> Iterator[Run]:
        yield Run(
            self.settings_used,
            self._corrected() if corrected and self.has_corrections else stored_events(self.path),
            0.0,
        )

    def _corrected(self) -> Iterator[ev.Event]:
        """The camera still says when it was working, and the marks say what was placed."""
        blocks = deque(mark for mark in self.marks if isinstance(mark, ev.Placement))
        for event in stored_events(self.path, lambda topic: topic not in ("/placement", "/correction")):
            while blocks and blocks[0].t <= event.t:
                yield blocks.popleft()
            yield ev.Frame(event.t, event.taken) if isinstance(event, ev.Detections) else event

    def estimates(self) -> Iterator[tuple[float, str]]:
        for event in stored_events(self.path, lambda topic: topic == codec.SENT):
            assert isinstance(event, ev.Sent)
            yield self.start + event.t, event.line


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


def read(path: Path) -> Stored:
    about, notes = read_about(path), list[str]()
    settings: ev.Settings | None = None
    rates: dict[str, float] = {}
    marks: list[Mark] = []
    ratings: dict[object, ev.Rating] = {}

    streams: dict[str, Callable[[], Iterator[Streamed]]] = {}

    def wanted(topic: str) -> bool:
        """All but the bulk, of which the first message tells the rate."""
        if kind := _STREAMS.get(topic):
            streams[kind] = partial(_streamed, path, topic)
            return kind == "context"
        role = topic.removeprefix(codec.SIGNAL)
        return role not in rates and topic not in (
            "/board",
            "/trigno",
            "/tick",
            "/frame",
            "/crop",
            codec.SENT,
        )

    readers: dict[str, Callable[[], Pieces]] = {}
    gaps: dict[str, list[float]] = {}
    starts: set[str] = set()
    tower, corrected = Tower(0), False
    for event in _stored(path, wanted, notes):
        match event:
            case ev.Settings():
                settings, tower = event, Tower(event.block_mm, event.blocks, keep=True)
            case ev.Signal():
                rates[event.channel] = event.rate
                readers[event.channel] = partial(_signal_pieces, path, event.channel)
            case ev.Gap():
                gaps.setdefault(event.source, []).append(event.seconds)
            case ev.Stream() if settings:
                starts |= {event.started} if event.source == "trigno" else set()
                for column, role in enumerate(units.CHANNELS[event.source]):
                    rates.setdefault(role, event.rate)
                    readers[role] = partial(_device_pieces, path, event.source, column)
            case ev.Rating():
                ratings[(event.kind, event.task, event.step) if event.step and event.task else id(event)] = (
                    event
                )
            case ev.Retraction():
                ratings.pop((event.kind, event.task, event.step), None)
            case ev.Milestone():
                about.pilot = event.detail == "yes" if event.what == "pilot" else about.pilot
                about.aborted |= event.what == "abort"
            case _:
                tower.feed(event)
                marks += [event] if isinstance(event, ev.Phase | ev.Beat) else []
                corrected |= isinstance(event, ev.Correction)
    if not settings:
        raise UserError(f"{path} is cut or damaged before its first message; copy it again")

    notes += [
        f"{source} has {len(each)} gap{'s' * (len(each) > 1)}, {sum(each):.2f} s in all"
        for source, each in gaps.items()
    ]
    notes += ["EMG was started by software, so Trigno's own delay is in its times"] * ("software" in starts)
    inputs = {
        role: Channel(
            channel_name(role), kind_of(role), round(rates[role], 4), UNITS[kind_of(role)], readers[role]
        )
        for role in sorted(rates, key=lambda role: list(UNITS).index(kind_of(role)))
    }
    blocks = tower.history
    if (sheet := corrections_of(path)).is_file():
        blocks, corrected = (
            [replace(block, t=block.t + settings.t) for block in csv_folder.read_blocks(sheet)],
            True,
        )
        notes.append(f"its blocks are as corrected in {sheet.name}")
    marks = sorted([*marks, *blocks, *ratings.values()], key=lambda mark: mark.t)
    has_blocks = bool({"camera", "blocks"} & set(settings.inputs))
    return Stored(
        path,
        list(inputs.values()),
        inputs,
        marks,
        settings.t,
        has_blocks,
        about,
        notes,
        streams,
        settings,
        corrected,
    )


def stored_events(path: Path, wanted: Callable[[str], bool] = lambda _: True) -> Iterator[ev.Event]:
    return (event for event in _stored(path, wanted, []) if not isinstance(event, ev.Settings))


def _stored(path: Path, wanted: Callable[[str], bool], notes: list[str]) -> Iterator[ev.Event | ev.Settings]:
    first: int | None = None
    for topic, at, data in _messages(path, notes):
        first = at if first is None else first
        if topic and wanted(topic):
            try:
                yield from codec.decode(topic, data, (at - first) / 1e9)
            except (ValueError, TypeError, KeyError, IndexError):
                raise UserError(f"{path} has a {topic} message that is not ours; use the original") from None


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
            notes.append(f"{damaged} damaged stretches are left out")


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


def _streamed(path: Path, topic: str) -> Iterator[Streamed]:
    return (event for event in stored_events(path, topic.__eq__) if isinstance(event, Streamed))


def _signal_pieces(path: Path, role: str) -> Pieces:
    for event in stored_events(path, lambda topic: topic == codec.SIGNAL + role):
        assert isinstance(event, ev.Signal)
        yield event.times, event.values


def _device_pieces(path: Path, source: str, column: int) -> Pieces:
    """A device's samples in units, on times that follow its clock and never step back."""
    latest, previous, last_counter = -np.inf, None, 0.0
    for stream, clock, runs in _stretches(path, source):
        firsts, counts = np.array([(run.counter, len(run.rows)) for run in runs]).T
        counters = np.repeat(firsts + counts - counts.cumsum(), counts) + np.arange(counts.sum())
        first, last = float(counters[0]), float(counters[-1])
        # Straight from where the stretch before ended, so that a refit of the clock leaves no step.
        joined = stream is previous and first - last_counter < stream.rate
        since = (last_counter, latest) if joined else (first, max(latest, clock.time(first)))
        latest, previous, last_counter = max(since[1], clock.time(last)), stream, last
        values = units.convert(stream, np.concatenate([run.rows for run in runs]))[:, column]
        yield np.interp(counters, (since[0], last), (since[1], latest)), values


def _stretches(path: Path, source: str) -> Iterator[tuple[ev.Stream, DeviceClock, list[ev.Samples]]]:
    """Some seconds of arrivals at a time, with the clock as fitted at their end."""
    device: tuple[ev.Stream, DeviceClock] | None = None
    runs: list[ev.Samples] = []
    for event in stored_events(path, lambda topic: topic in ("/stream", "/delay", f"/{source}")):
        assert isinstance(event, ev.Stream | ev.Delay | ev.Samples)
        if event.source != source:
            continue
        if device and runs and (isinstance(event, ev.Stream) or event.t - runs[0].t > _PIECE_S):
            yield *device, runs
            runs = []
        if isinstance(event, ev.Stream):
            device = event, DeviceClock(event.rate)
        elif device and isinstance(event, ev.Delay):
            device[1].delay = event.seconds
        elif device and isinstance(event, ev.Samples):
            device[1].observe(event.counter + len(event.rows) - 1, event.t)
            runs.append(event)
    if device and runs:
        yield *device, runs

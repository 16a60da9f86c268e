"""An MCAP file as a recording: its channels, its marks and its estimates."""

from collections import deque
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from functools import cache, partial
from pathlib import Path

from edge import events as ev
from edge.errors import UserError
from edge.formats import csv_marks
from edge.formats import mcap_codec as codec
from edge.formats.device_times import DeviceSignals, sample_counts
from edge.formats.mcap_file import read_about, settings_and_events, stored_events
from edge.formats.paths import corrections_of
from edge.formats.recording import UNITS, Channel, Mark, Pieces, Recording, Run, Streamed, channel_name
from edge.signals import units
from edge.signals.track import kind_of
from edge.tower.tracker import Tower

_STREAMS = {"/face": "face", "/pose": "motion", "/context": "context"}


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

    counted = cache(partial(sample_counts, path))

    def count(source: str) -> int:
        return counted()[source]

    readers: dict[str, Callable[[], Pieces]] = {}
    counts: dict[str, Callable[[], int]] = {}
    gaps: dict[str, list[float]] = {}
    starts: set[str] = set()
    tower, corrected = Tower(0), False
    for event in settings_and_events(path, wanted, notes):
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
                signals = DeviceSignals(path, event.source)
                for column, role in enumerate(units.CHANNELS[event.source]):
                    rates.setdefault(role, event.rate)
                    readers[role], counts[role] = partial(signals.read, column), partial(count, event.source)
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
    if "software" in starts:
        notes.append("EMG was started by software, so Trigno's own delay is in its times")
    inputs = {
        role: Channel(
            channel_name(role),
            kind_of(role),
            round(rates[role], 4),
            UNITS[kind_of(role)],
            readers[role],
            counts.get(role),
        )
        for role in sorted(rates, key=lambda role: list(UNITS).index(kind_of(role)))
    }
    blocks = tower.history
    if (sheet := corrections_of(path)).is_file():
        blocks, corrected = (
            [replace(block, t=block.t + settings.t) for block in csv_marks.read_blocks(sheet)],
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
        has_blocks=has_blocks,
        about=about,
        notes=notes,
        streams=streams,
        settings_used=settings,
        has_corrections=corrected,
    )


def _streamed(path: Path, topic: str) -> Iterator[Streamed]:
    return (event for event in stored_events(path, topic.__eq__) if isinstance(event, Streamed))


def _signal_pieces(path: Path, role: str) -> Pieces:
    for event in stored_events(path, lambda topic: topic == codec.SIGNAL + role):
        assert isinstance(event, ev.Signal)
        yield event.times, event.values

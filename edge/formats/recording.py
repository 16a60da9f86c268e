"""What a file holds, whatever its format, and how that is played into the pipeline."""

from collections import deque
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from heapq import merge
from itertools import count
from pathlib import Path
from typing import NamedTuple

import numpy as np

from edge import events as ev
from edge.errors import UserError
from edge.events import Floats
from edge.signals.track import kind_of
from edge.windows import STEP_S, Window, Windower

Pieces = Iterator[tuple[Floats, Floats]]  # times and values
Mark = ev.Placement | ev.Phase | ev.Rating | ev.Beat
Streamed = ev.Face | ev.Pose | ev.Context

UNITS = {"ecg": "mV", "gsr": "uS", "emg": "mV"}
ORIGINS = ("people", "simulated", "proxy")
# Below these a channel is not the raw signal: slow EMG is an envelope, and slow GSR is always stale.
MIN_RATE = {"ecg": 50.0, "gsr": 3.0, "emg": 400.0}
MAX_RATE = 50_000.0
# A longer silence is a slip in the times, such as one file in epoch seconds and one from zero.
MAX_SILENCE_S = 6 * 3600


@dataclass
class Channel:
    name: str
    kind: str | None  # ecg, gsr or emg; None for anything else
    rate: float
    unit: str
    read: Callable[[], Pieces]
    count: Callable[[], int] | None = None  # of its samples, where that is quicker than reading them


@dataclass
class About:
    """Whose a recording is, and where it came from."""

    operator: str = ""
    origin: str = "proxy"
    pilot: bool = False
    aborted: bool = False
    started: float = 0.0  # seconds since the epoch, if known
    # A restart of the service begins a new part of the same session.
    session: str = ""
    part: int = 1  # 0 for a copy of all of it, as convert makes
    shift: float = 0.0  # added to this file's times, it gives the session's
    # What made the estimates in it.
    release: str = ""
    bundle: str = ""


class Run(NamedTuple):
    """The input of one pipeline, from its start."""

    settings: ev.Settings
    events: Iterator[ev.Event]
    shift: float  # added to its times, it gives the recording's


def channel_name(role: str) -> str:
    kind, _, side = role.partition("_")
    return f"{kind.upper()} {side}".strip()


@dataclass
class Recording:
    path: Path
    channels: list[Channel]  # all of them, as the file has them
    inputs: dict[str, Channel]  # those that are played, in mV and µS, by the pipeline's names
    marks: list[Mark] = field(default_factory=list)  # in order of time
    start: float = 0.0  # the file's time at which the input starts
    has_blocks: bool = False
    about: About = field(default_factory=About)
    notes: list[str] = field(default_factory=list)  # what was assumed or left out
    # Face, motion and context, of which there is too much to hold.
    streams: dict[str, Callable[[], Iterator[Streamed]]] = field(default_factory=dict)

    def __post_init__(self) -> None:
        for role, channel in list(self.inputs.items()):
            kind = kind_of(role)
            if channel.rate > MAX_RATE:
                raise UserError(f"{self.path}: {channel.name} is over {MAX_RATE:g} Hz; give times in seconds")
            if channel.rate < 0.99 * MIN_RATE[kind]:
                del self.inputs[role]
                self.notes.append(
                    f"{channel.name} is masked: at {channel.rate:g} Hz it is too slow to be raw "
                    f"{kind.upper()}, which needs {MIN_RATE[kind]:g} Hz "
                    "(are the times in seconds? else give --rate)"
                )

    @property
    def settings(self) -> ev.Settings:
        inputs = {kind_of(role) for role in self.inputs} | ({"blocks"} if self.has_blocks else set())
        inputs |= self.streams.keys() - {"context"}
        return ev.Settings(self.start, tuple(sorted(inputs)), simulated=self.about.origin == "simulated")

    def runs(self, stride: int = 1, corrected: bool = False) -> Iterator[Run]:
        """What to feed to pipelines. Those that cut only every `stride`-th step need fewer ticks.

        Replay wants what was seen at the time. Training wants the blocks as `corrected` since.
        """
        yield Run(self.settings, self.events(stride), 0.0)

    def windows(self, stride: int = 1, beats_only: bool = False) -> Iterator[tuple[float, Window]]:
        """Every `stride`-th, as the Pi cuts them, each with its time in this recording."""
        for settings, events, shift in self.runs(stride, corrected=True):
            windower = Windower(settings, stride, beats_only)
            for event in events:
                for window in windower.feed(event):
                    yield window.t + shift, window

    def estimates(self) -> Iterator[tuple[float, str]]:
        """The JSON lines that were sent live, with their times."""
        yield from ()

    def events(self, stride: int = 1) -> Iterator[ev.Event]:
        """A tick for every step, each after the samples and marks that the step needs."""
        marks = deque(self.marks)
        self._check_silences(np.array([self.start, self.start, *(mark.t for mark in marks)]))
        readers = {role: channel.read() for role, channel in self.inputs.items()}
        reached = dict.fromkeys(readers, -np.inf)
        # A file lasts as long as its signals and beats; without any, as its marks.
        lasting = [mark.t for mark in marks if not (readers or self.streams) or isinstance(mark, ev.Beat)]
        end = lasting[-1] + STEP_S if lasting else self.start
        streamed = merge(*(read() for read in self.streams.values()), key=lambda event: event.t)
        ahead = next(streamed, None)
        for step in count(stride, stride):
            now = self.start + step * STEP_S
            for role, reader in readers.items():
                while reached[role] <= now and (piece := next(reader, None)) is not None:
                    reached[role] = float(piece[0][-1])
                    end = max(end, reached[role] + 1 / self.inputs[role].rate)
                    self._check_silences(np.r_[now, piece[0]])
                    # In float32, as a recording keeps them, so that converting changes no estimate.
                    yield ev.Signal(now, role, self.inputs[role].rate, piece[0], piece[1].astype(np.float32))
            while ahead and ahead.t <= now:
                yield ahead
                end = max(end, ahead.t if isinstance(ahead, ev.Context) else ahead.t + STEP_S)
                if (ahead := next(streamed, None)) and ahead.t > now + 1:
                    self._check_silences(np.array([now, ahead.t]))
            while marks and marks[0].t <= now:
                yield marks.popleft()
            if now > end + 1e-9 and not ahead:
                yield from marks
                return
            yield ev.Tick(now)

    def _check_silences(self, times: Floats) -> None:
        if (gaps := np.diff(times)).max() > MAX_SILENCE_S:
            raise UserError(
                f"{self.path}: the times jump by {np.round(gaps.max() / 3600):g} hours; "
                "give every file its times in seconds from one start"
            )


def origin_of(recordings: list[Recording]) -> str:
    """A mixture proves nothing about people."""
    origins = {recording.about.origin for recording in recordings}
    return origins.pop() if len(origins) == 1 else "proxy"


def moved(stream: Callable[[], Iterator[Streamed]], by: float) -> Iterator[Streamed]:
    for event in stream():
        event.t += by
        if not isinstance(event, ev.Context):
            event.taken += by
        yield event

"""The pipeline's first half: events in, end-aligned windows out. Training uses it as it stands."""

from collections import deque
from dataclasses import dataclass
from functools import partial

import numpy as np

from edge import events as ev
from edge.events import Floats
from edge.signals import units
from edge.signals.clock import Clock, DeviceClock
from edge.signals.track import Track, kind_of
from edge.tower.tracker import Tower

STEP_S = 0.108
# How long a step waits for a live source.
GRACE_S = 0.080
# A source this far behind is not waited for.
QUIET_S = 0.5
CAMERA_QUIET_S = 1.0
# Longer than an arm takes to pass, a part of the tower that is out of sight may no longer be there.
HIDDEN_S = 5.0
# The last sample of a window can arrive this long before the window's end; there is no need to wait.
_EARLY_S = 0.008


@dataclass(slots=True)
class Window:
    t: float
    signals: dict[str, Floats]  # by channel, in mV and µS; a masked channel is absent
    newest: float  # when the newest of those samples was taken
    risk: list[float] | None  # F; None without a working camera
    latest_risk: float
    blocks: int
    phase: str
    doubtful: bool = False  # F may be better than the truth

    @property
    def sensors(self) -> tuple[str, ...]:
        return tuple(sorted({kind_of(channel) for channel in self.signals}))


class Windower:
    def __init__(self, settings: ev.Settings, stride: int = 1) -> None:
        """With a `stride`, only every so-manyth step is cut."""
        self.tower = Tower(settings.block_mm)
        self._settings = settings
        self._stride = stride
        self._step = stride
        self._tracks: dict[str, Track] = {}
        # These wait for the step that they precede, so that no window sees past its own end.
        self._waiting: deque[ev.Happening] = deque()
        self._phase = "none"
        self._paused = False
        # A file lists its placements, so no camera can fail it.
        self._tower_until = np.inf if "blocks" in settings.inputs else -np.inf

    @property
    def next_step(self) -> float:
        return self._settings.t + self._step * STEP_S

    def feed(self, event: ev.Event) -> list[Window]:
        match event:
            case ev.Tick():
                windows = []
                while self._due(event.t):
                    windows.append(self._cut(self.next_step))
                    self._step += self._stride
                return windows
            case ev.Samples() if event.source in self._tracks:  # a damaged recording may lack the Stream
                track = self._tracks[event.source]
                end = event.counter + len(event.rows)
                track.clock.observe(end - 1, event.t)
                track.add(np.arange(event.counter, end, dtype=np.float64), event.rows)
            case ev.Stream():
                convert = partial(units.convert, event, self._settings.gsr_open)
                channels = units.CHANNELS[event.source]
                self._tracks[event.source] = Track(channels, event.rate, DeviceClock(event.rate), convert)
            case ev.Signal():
                if event.channel not in self._tracks:
                    self._tracks[event.channel] = Track((event.channel,), event.rate, Clock(), np.asarray)
                self._tracks[event.channel].add(event.times, event.values[:, None])
            case _ if isinstance(event, ev.Happening):
                self._waiting.append(event)
        return []

    def _due(self, now: float) -> bool:
        t = self.next_step
        if now < t - _EARLY_S:
            return False
        if now >= t + GRACE_S:
            return True
        live = [due for track in self._tracks.values() if (due := track.next_due) > t - QUIET_S]
        return min(live) > t if live else now >= t

    def _cut(self, t: float) -> Window:
        while self._waiting and self._waiting[0].t <= t:
            self._apply(self._waiting.popleft())
        signals: dict[str, Floats] = {}
        newest = -np.inf
        for track in self._tracks.values():
            windows, taken = track.cut(t)
            if windows and not self._paused:
                signals |= windows
                newest = max(newest, taken)
        risk = self.tower.risk
        vector = risk.vector if t <= min(self._tower_until, self.tower.hidden_since + HIDDEN_S) else None
        return Window(t, signals, newest, vector, risk.latest, risk.placed, self._phase, self.tower.doubtful)

    def _apply(self, event: ev.Happening) -> None:
        self.tower.feed(event)
        match event:
            case ev.Detections():
                self._tower_until = event.taken + CAMERA_QUIET_S
            case ev.Pause():
                self._paused = event.paused
            case ev.Phase():
                self._phase = event.phase

"""The pipeline's first half: events in, end-aligned windows out. Training uses it as it stands."""

from collections import deque
from dataclasses import dataclass
from functools import cache, partial

import numpy as np

from edge import bundle
from edge import events as ev
from edge.events import Floats
from edge.runtime import Model
from edge.signals import units
from edge.signals.beats import RATE, BeatFinder
from edge.signals.body import Body
from edge.signals.clock import Clock, DeviceClock
from edge.signals.conduct import Conduct
from edge.signals.track import Track, kind_of
from edge.tower.outcomes import Counts, Outcome, of_placement
from edge.tower.tracker import Tower

STEP_S = 0.108
# Beats and features are brought up to date about once a second, at the very steps that training uses.
MEASURE_EVERY = 9
# How long a step waits for a live source.
GRACE_S = 0.080
# A source this far behind is not waited for.
QUIET_S = 0.5
# With a step and a poll on top, a lost camera shows at the cabinet within 0.5 s.
CAMERA_QUIET_S = 0.25
# Longer than an arm takes to pass, a part of the tower that is out of sight may no longer be there.
HIDDEN_S = 5.0
# The last sample of a window can arrive this long before the window's end; there is no need to wait.
EARLY_S = 0.008


@dataclass(slots=True)
class Window:
    t: float
    signals: dict[str, Floats]  # by channel, in mV and µS; a masked channel is absent
    newest: float  # when the newest of those samples was taken
    risk: list[float] | None  # F; None without a working camera
    latest_risk: float
    blocks: int
    phase: str
    study: bool
    doubtful: bool  # F may be better than the truth
    # The last minute's features, NaN where unknown, and two things to compare them with.
    features: Floats
    baseline: Floats | None
    usual: Floats
    # Those since the window before. The beats are from before the quality gate.
    outcomes: list[Outcome]
    beats: list[float]
    pulse: bool  # a file's beats stand in for ECG
    observed: tuple[str, ...] = ()  # of face and motion

    @property
    def sensors(self) -> tuple[str, ...]:
        return tuple(
            sorted(
                {kind_of(channel) for channel in self.signals}
                | ({"ecg"} if self.pulse else set())
                | {*self.observed}
            )
        )


@cache
def _beat_network() -> Model:
    """Part of the release, as a filter's coefficients would be, and so the same for every pipeline."""
    return bundle.load("beats").model


class Windower:
    def __init__(self, settings: ev.Settings, stride: int = 1, beats_only: bool = False) -> None:
        """With a `stride`, only every so-manyth step is cut. It divides MEASURE_EVERY.

        With `beats_only`, windows have no signals and no features.
        """
        self.tower = Tower(settings.block_mm, settings.blocks)
        self.body = Body()
        self._finder, self._beats_only = BeatFinder(_beat_network()), beats_only
        self._conduct, self._counts = Conduct(), Counts()
        self._settings = settings
        self._stride = stride
        self._step = stride
        self._tracks: dict[str, Track] = {}
        # These wait for the step that they precede, so that no window sees past its own end.
        self._waiting: deque[ev.Happening] = deque()
        self._phase = ev.Phase(0.0, "none")
        self._paused = False
        # A file lists its placements, so no camera can fail it.
        self._tower_until = np.inf if "blocks" in settings.inputs else -np.inf

    @property
    def clocks(self) -> dict[str, Clock]:
        return {name: track.clock for name, track in self._tracks.items()}

    @property
    def next_step(self) -> float:
        return self._settings.t + self._step * STEP_S

    @property
    def due(self) -> float:
        """When the next step fires, unless more samples come first."""
        t = self.next_step
        live = [due for track in self._tracks.values() if (due := track.next_due) > t - QUIET_S]
        if not live:
            return t
        return t - EARLY_S if min(live) > t else t + GRACE_S

    def wake(self, now: float) -> tuple[float, list[str]]:
        """When to look again, and the sources that are not worth waking for until then.

        Those are the ones whose next samples no step needs yet, and whose clocks need no more arrival times.
        """
        t = self.next_step
        steady = [name for name, track in self._tracks.items() if track.clock.steady]
        if now < t - EARLY_S:
            return t - EARLY_S, steady
        return self.due, [name for name in steady if self._tracks[name].next_due > t]

    def feed(self, event: ev.Event) -> list[Window]:
        match event:
            case ev.Tick():
                windows = []
                while event.t >= self.due:
                    windows.append(self._cut(self.next_step))
                    self._step += self._stride
                return windows
            case ev.Samples() if event.source in self._tracks:  # a damaged recording may lack the Stream
                track = self._tracks[event.source]
                end = event.counter + len(event.rows)
                track.clock.observe(end - 1, event.t)
                track.add(np.arange(event.counter, end, dtype=np.float64), event.rows)
            case ev.Stream():
                convert = partial(units.convert, event)
                channels = units.CHANNELS[event.source]
                self._tracks[event.source] = Track(channels, event.rate, DeviceClock(event.rate), convert)
            case ev.Delay() if event.source in self._tracks:
                self._tracks[event.source].clock.delay = event.seconds
            case ev.Signal():
                if event.channel not in self._tracks:
                    self._tracks[event.channel] = Track((event.channel,), event.rate, Clock(), np.asarray)
                self._tracks[event.channel].add(event.times, event.values[:, None])
            case _ if isinstance(event, ev.Happening):
                self._waiting.append(event)
        return []

    def _cut(self, t: float) -> Window:
        outcomes: list[Outcome] = []
        beats: list[float] = []
        while self._waiting and self._waiting[0].t <= t:
            outcomes += self._apply(event := self._waiting.popleft())
            if isinstance(event, ev.Beat):
                beats.append(event.t)
        cut: dict[str, Floats] = {}
        taken: dict[str, float] = {}
        for track in self._tracks.values():
            windows, newest = track.cut(t)
            if not self._paused:
                cut |= windows
                taken |= dict.fromkeys(windows, newest)

        body, phase = self.body, self._phase
        signals, pulse = body.gate({} if self._beats_only else cut), body.pulse(t) and not self._paused
        observed = {} if self._paused else self._conduct.live(t)
        if self._step % MEASURE_EVERY == 0:
            found = self._finder.find(cut["ecg"], taken["ecg"], 1 / RATE) if "ecg" in cut else []
            if not self._beats_only:
                body.measure(t, cut, found, self._conduct.measure(t, observed), resting=phase.phase == "rest")
            beats = beats if pulse else found
        risk = self.tower.risk
        return Window(
            t,
            signals,
            newest=t
            if pulse
            else max([*(taken[name] for name in signals), *observed.values()], default=-np.inf),
            risk=risk.vector if t <= min(self._tower_until, self.tower.hidden_since + HIDDEN_S) else None,
            latest_risk=risk.latest,
            blocks=risk.placed,
            phase=phase.phase,
            study=phase.phase != "none" and not (phase.shift and phase.phase == "task"),
            doubtful=self.tower.doubtful,
            features=body.current({*signals, *observed, *(["ecg"] if pulse else [])}),
            baseline=body.baseline,
            usual=body.usual,
            outcomes=outcomes,
            beats=beats,
            pulse=pulse,
            observed=tuple(observed),
        )

    def _apply(self, event: ev.Happening) -> list[Outcome]:
        placements = self.tower.feed(event)
        if isinstance(event, ev.Face | ev.Pose | ev.Context):
            self._conduct.add(event)
        match event:
            case ev.Frame() | ev.Detections():
                self._tower_until = min(event.t + CAMERA_QUIET_S, event.taken + QUIET_S)
            case ev.Pause():
                self._paused = event.paused
            case ev.Phase():
                self._phase = event
            case ev.Beat():
                self.body.hear(event.t)
            case ev.Baseline():
                self.body.set_baseline(event.values)
            case ev.Context() if not {"camera", "blocks"} & set(self._settings.inputs):
                return self._counts.feed(event)
        # Several at once are a construction seen again, and nothing that has just happened.
        return [of_placement(placements[0], self._settings.block_mm)] if len(placements) == 1 else []

"""What happens in the virtual cell: the signals on the person's skin, and the blocks on the table."""

from bisect import bisect_right
from collections import Counter
from dataclasses import dataclass

import numpy as np

from edge import events as ev
from edge.events import Floats
from edge.formats.recording import Pieces, Recording
from edge.signals.track import MAX_HOLE_S, SHAPES
from edge.tower.tasks import Tasks
from edge.tower.tracker import CLEARED_S
from host_tools.cell.pico import skin
from host_tools.sim.body import Body
from host_tools.sim.construction import BLOCK_MM, Block, rubble, target
from host_tools.sim.task import simulate

EMG_RATE = SHAPES["emg_left"][0]
# Far brisker than a study, so that a short demo has something to show.
_STEP_S = 2.5
_TASKS = ("high", "medium", "low") * 4


@dataclass(frozen=True)
class Moment:
    """How things stand from `t` on."""

    t: float
    blocks: list[Block]
    failures: int = 0
    trust: float = 4.0


class Tap:
    """A channel's value at any later and later times. NaN where it has none, and after its end."""

    def __init__(self, pieces: Pieces, rate: float, start: float = 0.0) -> None:
        self._pieces = pieces
        self._start = start
        self._hole = 1.5 / rate + MAX_HOLE_S
        self._times: Floats = np.array([-1e9])
        self._values: Floats = np.array([np.nan])
        self.end = np.inf  # known once it has been reached

    def at(self, times: Floats) -> Floats:
        while self._times[-1] < times[-1] and self.end == np.inf:
            keep = int(self._times.searchsorted(times[0], "right")) - 1
            if (piece := next(self._pieces, None)) is None:
                self.end = float(self._times[-1])
                piece = np.array([1e12]), np.array([np.nan])
            self._times = np.r_[self._times[keep:], piece[0] - self._start]
            self._values = np.r_[self._values[keep:], piece[1]]
        after = self._times.searchsorted(times, "right").clip(1, len(self._times) - 1)
        near = slice(after[0] - 1, after[-1] + 1)
        values = np.interp(times, self._times[near], self._values[near])
        return np.where(self._times[after] - self._times[after - 1] > self._hole, np.nan, values)


class Script:
    """A simulated person at endless tasks. A recording replaces the person, and its blocks the tasks."""

    def __init__(self, seed: int, recording: Recording | None = None) -> None:
        rng = np.random.default_rng(seed)
        if recording and recording.has_blocks:
            self._moments, self._period = _recorded(recording, rng), np.inf
        else:
            self._moments = _simulated(rng)
            self._period = self._moments[-1].t + _STEP_S
        if recording:
            self.taps = {role: Tap(c.read(), c.rate, recording.start) for role, c in recording.inputs.items()}
        else:
            # A cohort's people are numbered from 1, so no model has met this one.
            body = Body((seed, 0), lambda t: self.moment(t).trust)
            self.taps = {
                "ecg": Tap(body.ecg(skin.RATE), skin.RATE),
                "gsr": Tap(body.gsr(125.0), 125.0),
                "emg_left": Tap(body.emg(EMG_RATE, 0), EMG_RATE),
                "emg_right": Tap(body.emg(EMG_RATE, 1), EMG_RATE),
            }

    def signals(self, channels: tuple[str, ...], times: Floats) -> Floats:
        """A column for each channel."""
        absent = np.full(len(times), np.nan)
        return np.column_stack(
            [self.taps[name].at(times) if name in self.taps else absent for name in channels]
        )

    def moment(self, t: float) -> Moment:
        return self._moments[
            max(0, bisect_right(self._moments, max(t, 0) % self._period, key=lambda m: m.t) - 1)
        ]

    @property
    def end(self) -> float:
        return max((tap.end for tap in self.taps.values()), default=self._moments[-1].t + _STEP_S)


def _simulated(rng: np.random.Generator) -> list[Moment]:
    moments: list[Moment] = []
    t, failures = 0.0, 0
    for difficulty in _TASKS:
        task = simulate(difficulty, 6.0, rng)
        blocks = task.construction.blocks
        for placed, trust in enumerate(task.trust):
            moments.append(Moment(t, blocks[:placed], failures, trust))
            t += _STEP_S if placed else CLEARED_S + 2
        if task.construction.collapsed:
            blocks, failures = rubble(blocks, rng), failures + 1
        moments.append(Moment(t, blocks, failures, task.trust[-1]))
        t += 2 * _STEP_S
    return moments


def _recorded(recording: Recording, rng: np.random.Generator) -> list[Moment]:
    """Stack the file's blocks anew, so that the camera measures the offsets that it lists."""
    constructions: list[list[ev.Placement]] = [[]]
    tasks = Tasks()
    for mark in recording.marks:
        if isinstance(mark, ev.Placement):
            constructions[-1].append(mark)
            if mark.collapsed:
                constructions.append([])
        elif isinstance(mark, ev.Phase) and tasks.begins(mark):
            constructions.append([])

    moments, failures = [Moment(0.0, [])], 0
    for placements in filter(None, constructions):
        cleared = max(moments[-1].t + 1, placements[0].t - recording.start - CLEARED_S - 2)
        moments.append(Moment(min(cleared, placements[0].t - recording.start), [], failures))
        counts, blocks = Counter(placement.layer for placement in placements), list[Block]()
        for placement in placements:
            if placement.collapsed:
                blocks, failures = rubble([*blocks, Block(0.0, 1 + bool(blocks))], rng), failures + 1
            else:
                aim = target(blocks, placement.layer, counts[placement.layer], 1.15 * BLOCK_MM)
                blocks = [*blocks, Block(aim + placement.offset_mm * (placement.layer > 1), placement.layer)]
            moments.append(Moment(placement.t - recording.start, blocks, failures))
    return moments

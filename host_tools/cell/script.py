"""What happens in the virtual cell: the signals on the person's skin, and the blocks on the table."""

from bisect import bisect_right
from collections import Counter
from dataclasses import dataclass

import numpy as np

from edge import events as ev
from edge.events import Floats
from edge.formats.recording import Recording
from edge.signals.track import SHAPES
from edge.tower.tasks import Tasks
from host_tools.cell.pico import skin
from host_tools.formats.tap import Tap
from host_tools.sim.body import Body
from host_tools.sim.conduct import tool
from host_tools.sim.construction import BLOCK_MM, Block, rubble, target
from host_tools.sim.operator import Operator
from host_tools.sim.task import simulate

EMG_RATE = SHAPES["emg_left"][0]
# Far brisker than a study, so that a short demo has something to show.
_STEP_S = 2.5
_CLEAR_S = 3.0
_TASKS = ("high", "medium", "low") * 4


@dataclass(frozen=True)
class Moment:
    """How things stand from `t` on."""

    t: float
    blocks: list[Block]
    failures: int = 0
    trust: float = 4.0


class Script:
    """A simulated person at endless tasks. A recording replaces the person, and its blocks the tasks."""

    def __init__(self, seed: int, recording: Recording | None = None, reacts: bool = False) -> None:
        """One who `reacts` answers the robot's speed and its collapses, in place of the tasks' own trust."""
        rng = np.random.default_rng(seed)
        self._follows = not recording  # a recording cannot wait for anybody
        self._operator = Operator(np.random.default_rng([seed, 1])) if reacts else None
        self._speed = self._steered = 0.0
        self._shift = 0.0
        self._held: float | None = None
        self._phase = "none"
        if recording and recording.has_blocks:
            self._moments, self._period = _recorded(recording, rng), np.inf
        else:
            self._moments = _simulated(rng)
            self._period = self._moments[-1].t + _STEP_S
        if recording:
            self.taps = {role: Tap(c.read(), c.rate, recording.start) for role, c in recording.inputs.items()}
        else:
            # A cohort's people are numbered from 1, so no model has met this one.
            body = Body((seed, 0), self.trust)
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
        return self._moments[self._index(t + self._shift if self._held is None else self._held)]

    def trust(self, t: float) -> float:
        return (
            (7.0 if self._phase == "rest" else self._operator.trust)
            if self._operator
            else self.moment(t).trust
        )

    def tool(self, t: float) -> tuple[float, float]:
        return tool(t, self._speed / 100 * (self._held is None))

    def steer(self, speed: float, t: float) -> None:
        """The robot follows the advice."""
        if self._operator:
            fallen = self.moment(t).failures > self.moment(t - 2 * _STEP_S).failures
            self._operator.step(t - self._steered, speed, fallen)
        self._speed, self._steered = speed, t

    def follow(self, phase: str, t: float) -> None:
        """Be a robot program that heeds the phase: build only in a task, and clear up for the next."""
        if not self._follows or phase == self._phase:
            return
        at = t + self._shift if self._held is None else self._held
        if self._phase == "none" and phase in ("prep", "rest"):
            at = 0.0  # every session meets the same tasks, however long the cell has been running
        self._phase = phase
        if phase in ("prep", "rest") and self._moments[index := self._index(at)].blocks:
            at = next((moment.t for moment in self._moments[index:] if not moment.blocks), 0.0)
        self._shift, self._held = at - t, None if phase in ("none", "task") else at

    def _index(self, at: float) -> int:
        return max(0, bisect_right(self._moments, max(at, 0) % self._period, key=lambda moment: moment.t) - 1)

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
            t += _STEP_S if placed else _CLEAR_S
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
            if mark.number == 1:
                constructions.append([])
            constructions[-1].append(mark)
            if mark.collapsed:
                constructions.append([])
        elif isinstance(mark, ev.Phase) and tasks.begins(mark):
            constructions.append([])

    moments, failures = [Moment(0.0, [])], 0
    for placements in filter(None, constructions):
        cleared = max(moments[-1].t + 1, placements[0].t - recording.start - _CLEAR_S)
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

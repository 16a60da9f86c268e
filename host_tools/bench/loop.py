"""The closed loop: a simulated operator answers a robot that follows the real pipeline's advice."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import count

import numpy as np
from tqdm import trange

from edge import bundle
from edge import events as ev
from edge.bundle import Bundle
from edge.models import shipped_for
from edge.pipeline import Pipeline
from edge.signals.track import SHAPES
from host_tools.bench import Rows
from host_tools.sim.body import Body
from host_tools.sim.conduct import STEP_S, Conduct, tool
from host_tools.sim.operator import Operator

SEED = 4711  # nothing was tuned on it
_REST_S, _WORK_S, _CYCLE_S = 60.0, 1200.0, 10.0
# The sensors of each shift, in turn.
_SENSORS = (("face", "motion"), ("motion",), ("face", "motion"), ("ecg", "gsr", "emg", "face", "motion"))
# A slow-down takes so many points off the advice within so many seconds.
SLOWER, _WITHIN_S = 15, 10.0
_CAUSED_S = 20.0
_SWINGS, _SWINGING_S = 3, 180.0


@dataclass
class Run:
    speed: ev.Floats  # at every STEP_S of work
    trust: ev.Floats
    drops: list[int]  # the steps at which the robot turned erratic


def loop(shifts: int = 100, seed: int = SEED, model: Bundle | None = None) -> Rows:
    model = model or bundle.load("trust", shipped_for(["motion"]))
    runs = [
        shift(model, (seed, number), _SENSORS[number % len(_SENSORS)])
        for number in trange(shifts, unit=" shifts", disable=None)
    ]
    delays = [delay for run in runs for delay in delays_of(run)]
    hours = shifts * _WORK_S / 3600
    yield "shifts", shifts, f"of {_WORK_S / 60:.0f} minutes, with {len(delays)} drops in trust"
    yield "from a drop to a slow-down, median", float(np.median(delays)), "s"
    yield "the same, p90", float(np.quantile(delays, 0.9, method="lower")), "s"
    yield "false slow-downs", sum(len(false_slowdowns(run, SLOWER)) for run in runs) / hours, "an hour"
    yield (
        "the same, counting those of 10 points",
        sum(len(false_slowdowns(run, 10)) for run in runs) / hours,
        "an hour",
    )
    yield "shifts that oscillate", sum(map(oscillates, runs)), ""
    yield (
        "mean advice while trust is high",
        float(np.mean([run.speed[run.trust >= 5].mean() for run in runs])),
        "%",
    )


def shift(model: Bundle, seed: tuple[int, int], sensors: tuple[str, ...], failing: bool = False) -> Run:
    """The robot has bad spells that only the person shows. Or it reports `failing`, and they don't notice."""
    rng = np.random.default_rng(seed)
    operator, person = Operator(rng), Conduct(seed)
    spells = (
        []
        if failing
        else [
            (start, start + rng.uniform(15, 40))
            for start in _REST_S + np.array([200, 650]) + rng.uniform(0, 300, 2)
        ]
    )
    pipeline = Pipeline(ev.Settings(inputs=sensors, simulated=True, simulated_people=True), model)
    pipeline.feed(ev.Phase(0.0, "rest", shift=True))
    felt = [7.0]
    worn = _worn(Body(seed, lambda _: felt[0], artefacts=True)) if "ecg" in sensors else None
    rows, speed, cycle = list[tuple[float, float]](), 0.0, 0.0
    for step in range(round((_REST_S + _WORK_S) / STEP_S)):
        t, working = step * STEP_S, step >= round(_REST_S / STEP_S)
        if working:
            if not rows:
                pipeline.feed(ev.Phase(t, "task", "1", shift=True))
            speed = pipeline.estimator.latest.speed
            felt[0], cycle = (
                operator.step(STEP_S, speed, any(a <= t < b for a, b in spells)),
                cycle + STEP_S * speed / 100,
            )
            rows.append((speed, felt[0]))
        tool_speed, distance = tool(cycle, speed / 100) if working else (0.0, 1.4)
        face, pose = person.step(t, felt[0], tool_speed, distance)
        events: list[ev.Event] = [
            pose,
            *[face] * ("face" in sensors and step % 2 == 0),
            *(next(worn) if worn else ()),
        ]
        if step % 5 == 0:
            done = int(cycle / _CYCLE_S)
            said = done, -1, round(1000 * tool_speed), round(1000 * distance), done // 2 * failing
            events.append(ev.Context(t, dict(zip(ev.CONTEXT, said, strict=True))))
        for event in (*events, ev.Tick(t)):
            pipeline.feed(event)
    speeds, trust = np.array(rows).T
    return Run(speeds, trust, [round((start - _REST_S) / STEP_S) for start, _ in spells])


def delays_of(run: Run) -> list[float]:
    """Infinite where the robot never slowed. One that is at its slowest already cannot be asked to."""
    slowed = [np.flatnonzero(run.speed[at : at + 600] <= max(20, run.speed[at] - SLOWER)) for at in run.drops]
    return [STEP_S * float(steps[0]) if len(steps) else np.inf for steps in slowed]


def false_slowdowns(run: Run, points: float) -> list[float]:
    """When the advice fell so far, though trust was within a level of its best of the last minutes."""
    within, found = round(_WITHIN_S / STEP_S), list[float]()
    for at in (np.flatnonzero(np.diff(run.speed) < 0) + 1).tolist():
        fell = run.speed[max(0, at - within) : at].max() - run.speed[at] >= points
        caused = (
            run.trust[: at + 1].max() - run.trust[max(0, at - round(_CAUSED_S / STEP_S)) : at + 1].min() >= 1
        )
        if fell and not caused and not (found and at * STEP_S - found[-1] < _WITHIN_S):
            found.append(at * STEP_S)
    return found


def oscillates(run: Run) -> bool:
    """Three times down by a slow-down and up again, within three minutes, whatever the cause."""
    turns, extreme, rising = [], run.speed[0], True
    for at, speed in enumerate(run.speed.tolist()):
        if (speed > extreme) == rising:
            extreme = speed
        elif abs(speed - extreme) >= SLOWER:
            turns += [at * STEP_S] * rising
            extreme, rising = speed, not rising
    return any(later - first < _SWINGING_S for first, later in zip(turns, turns[_SWINGS - 1 :], strict=False))


def _worn(body: Body) -> Iterator[list[ev.Event]]:
    """For each step. The body is simulated 2 s at a time, so it answers up to that late."""
    rate = SHAPES["emg_left"][0]
    channels = {"ecg": (125.0, body.ecg(125.0)), "gsr": (125.0, body.gsr(125.0))}
    channels |= {"emg_left": (rate, body.emg(rate, 0)), "emg_right": (rate, body.emg(rate, 1))}
    reached = dict.fromkeys(channels, -1.0)
    for step in count():
        events: list[ev.Event] = []
        for name, (hz, pieces) in channels.items():
            if reached[name] <= step * STEP_S:
                events.append(signal := ev.Signal(step * STEP_S, name, hz, *next(pieces)))
                reached[name] = float(signal.times[-1])
        yield events

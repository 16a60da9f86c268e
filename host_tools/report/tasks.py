"""A session as its tasks and their steps, and how good its data is."""

import json
from bisect import bisect_left, bisect_right
from collections import Counter
from dataclasses import dataclass, field
from math import inf

from edge.events import Phase, Placement, Rating
from edge.formats.recording import Recording
from edge.signals.track import kind_of
from edge.tower.risk import COLLAPSED, skew
from edge.tower.tasks import Tasks
from edge.tower.tracker import Tower
from edge.trust.levels import level3_of, level7_of
from edge.windows import MEASURE_EVERY, STEP_S

_SAME_MOMENT_S = 1e-3


@dataclass
class Task:
    name: str
    difficulty: str
    start: float
    end: float = -inf
    ratings: list[Rating] = field(default_factory=list)
    workload: dict[str, Rating] = field(default_factory=dict)  # before and after
    placements: list[tuple[Placement, list[float]]] = field(default_factory=list)  # each with F after it
    estimates: list[tuple[float, int]] = field(default_factory=list)  # as sent live; 0 is unknown


def tasks_of(recording: Recording) -> list[Task]:
    """Those that have ratings. An attempt that was repeated has none."""
    tasks: list[Task] = []
    boundaries, tower = Tasks(), Tower(1)
    phases = [mark for mark in recording.marks if isinstance(mark, Phase)]
    if not any(phase.phase == "task" for phase in phases):
        tasks.append(Task("", "", recording.start))
    working = False
    for mark in recording.marks:
        tower.feed(mark)
        if tasks and working:
            tasks[-1].end = mark.t
        if isinstance(mark, Phase):
            working = mark.phase in ("task", "post")
            if boundaries.begins(mark):
                tasks.append(Task(mark.task or str(len(tasks) + 1), mark.difficulty.strip().lower(), mark.t))
        elif isinstance(mark, Placement) and tasks:
            tasks[-1].placements.append((tower.placements[-1], tower.risk.vector))

    starts = [task.start for task in tasks]
    unplaced: dict[int, list[Rating]] = {}
    for rating in (mark for mark in recording.marks if isinstance(mark, Rating)):
        at = bisect_left(starts, rating.t) - 1  # the last task to have begun
        if rating.kind == "trust":
            tasks[max(0, at)].ratings.append(rating)
        elif rating.step:
            named = [task for task in tasks if task.name == rating.task]
            for task in named if rating.task else tasks[max(0, at + (rating.step == 1)) :][:1]:
                task.workload["before" if rating.step == 1 else "after"] = rating
        else:
            unplaced.setdefault(at, []).append(rating)
    # Between two tasks, the first workload closes the one and a second opens the other.
    for at, ratings in unplaced.items():
        if at >= 0:
            tasks[at].workload["after"] = ratings.pop(-1 if at == len(tasks) - 1 else 0)
        if ratings and at + 1 < len(tasks):
            tasks[at + 1].workload["before"] = ratings[-1]

    for task in tasks:
        task.end = max([task.end, task.start + 1, *(rating.t for rating in task.ratings)])
    for number, (t, line) in enumerate(recording.estimates()):
        if number % MEASURE_EVERY == 0 and (at := bisect_right(starts, t) - 1) >= 0 and t <= tasks[at].end:
            tasks[at].estimates.append((t, json.loads(line)["level7"]))
    return [task for task in tasks if task.ratings or task.workload]


def step_rows(recording: Recording, tasks: list[Task]) -> list[dict[str, object]]:
    phases = [mark for mark in recording.marks if isinstance(mark, Phase)]
    rows = []
    for order, task in enumerate(tasks, 1):
        for number, rating in enumerate(task.ratings, 1):
            # The camera may settle on a block only while its questionnaire is open.
            at = bisect_right(phases, rating.t + _SAME_MOMENT_S, key=lambda phase: phase.t)
            asking = at > 0 and phases[at - 1].phase == "questionnaire"
            until = (
                next((p.t for p in phases[at:] if p.phase != "questionnaire"), inf) if asking else rating.t
            )
            placed = [each for each in task.placements if each[0].t <= until]
            # A robot that did not wait has placed more by then.
            placed = [each for each in placed if each[0].number == rating.step] or placed
            level = level7_of(rating.score)
            row: dict[str, object] = {
                "operator": recording.about.operator,
                "recording": recording.path.resolve().name,
                "origin": recording.about.origin,
                "task": task.name,
                "order": order,
                "difficulty": task.difficulty,
                "step": rating.step or number,
                "t": round(rating.t - recording.start, 3),
                "trust": round(rating.score, 4),
                "level7": level,
                "level3": level3_of(level),
            }
            row |= {f"trust_{name}": value for name, value in rating.items.items()}
            row |= _tower_cells(*placed[-1]) if placed else {"F": ""}
            row |= {"collapsed": 1, "F": COLLAPSED} if rating.collapsed else {}
            for when, workload in sorted(task.workload.items(), reverse=True):
                row[f"workload_{when}"] = round(workload.score, 4)
                row |= {f"workload_{when}_{name}": value for name, value in workload.items.items()}
            rows.append(row)
    return rows


def latest_risk(placement: Placement, vector: list[float]) -> float:
    return vector[min(placement.number, len(vector)) - 1]


def _tower_cells(placement: Placement, vector: list[float]) -> dict[str, object]:
    cells: dict[str, object] = {"F": round(latest_risk(placement, vector), 2), "by": placement.by}
    cells["collapsed"] = +placement.collapsed
    if not placement.collapsed:
        cells |= {"layer": placement.layer, "offset_mm": round(placement.offset_mm, 2)}
        cells["skew"] = round(skew(placement.layer, placement.offset_mm), 2)
    return cells | {f"F{slot}": round(value, 2) for slot, value in enumerate(vector, 1)}


def quality(recording: Recording) -> dict[str, object]:
    """Over the tasks and the minute after each, by the Pi's own masking."""
    phased = any(isinstance(mark, Phase) for mark in recording.marks)
    counted, usable, good = 0, 0, Counter[str]()
    for _, window in recording.windows(MEASURE_EVERY):
        if window.phase in ("task", "post") or not phased:
            counted += 1
            usable += bool(window.sensors)
            good.update([*window.sensors, *(["tower"] if window.risk else [])])
    had = {kind_of(role) for role in recording.inputs} | ({"tower"} if recording.has_blocks else set())
    had |= good.keys()  # beats stand in for ECG
    return {
        "minutes": round(counted * MEASURE_EVERY * STEP_S / 60, 1),
        "usable_minutes": round(usable * MEASURE_EVERY * STEP_S / 60, 1),
        **{
            name: round(good[name] / counted, 3) if counted and name in had else None
            for name in ("ecg", "gsr", "emg", "tower")
        },
    }

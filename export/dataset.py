"""A study's windows and their labels, cut by the very code that runs on the Pi."""

from bisect import bisect_left, bisect_right
from dataclasses import dataclass, fields, replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from edge import events as ev
from edge.errors import UserError
from edge.events import Floats
from edge.formats.recording import Mark, Recording
from edge.names import person_key
from edge.runtime import Tensors
from edge.tower.tasks import Tasks
from edge.trust.inputs import FLAGS, SIZES, model_inputs
from edge.trust.levels import level3_of, level7_of
from edge.trust.record import Record
from edge.windows import MEASURE_EVERY, STEP_S
from export.cores import on_all_cores

# Neighbouring windows are near copies. About one a second is plenty.
EVERY_S = MEASURE_EVERY * STEP_S
WINDOW_S = 3.0
AFTER_S = 60.0
_APART_S = 1e6

Rows = NDArray[np.bool_] | NDArray[np.int64]


@dataclass(frozen=True)
class Examples:
    """Every window with a body signal, in order, since a belief also lives through those with no label."""

    inputs: Tensors
    levels: NDArray[np.int64]  # 1–7, or 0 for no label
    people: NDArray[np.str_]
    t: Floats  # on one axis, with the recordings far apart
    rating: NDArray[np.int64]  # which one gave the label
    step: NDArray[np.int64]  # that rating's place in its task
    difficulty: NDArray[np.str_]
    expected: Floats  # from the outcomes so far alone

    def __len__(self) -> int:
        return len(self.levels)

    @property
    def level3(self) -> NDArray[np.int64]:
        return np.array([0, *map(level3_of, range(1, 8))])[self.levels]

    @property
    def recording(self) -> NDArray[np.int64]:
        """Which one each is from."""
        return (self.t // _APART_S).astype(np.int64)

    @property
    def watched(self) -> bool:
        """Whether there is a face or motion in it."""
        return bool(self.has("face").any() or self.has("motion").any())

    def has(self, part: str) -> Floats:
        """1 or 0 for each window, by the part's name in FLAGS."""
        name = next(name for name, parts in FLAGS.items() if part in parts)
        return self.inputs[name][:, FLAGS[name].index(part)]

    def take(self, rows: Rows) -> "Examples":
        rest: dict[str, Any] = {key.name: getattr(self, key.name)[rows] for key in fields(self)[1:]}
        return Examples({name: all_[rows] for name, all_ in self.inputs.items()}, **rest)

    def labelled(self) -> "Examples":
        return self.take(self.levels > 0)

    def only(self, *sensors: str) -> "Examples":
        """With every input masked but those of ecg, gsr, emg, face, motion and cp that are named."""
        ecg, gsr, emg, cp = (name in sensors for name in ("ecg", "gsr", "emg", "cp"))
        masks = {"present": [ecg, gsr, emg, emg, cp], "known": [ecg, gsr, emg, True]}
        masks["observed"] = ["face" in sensors, "motion" in sensors, True]
        return replace(
            self, inputs={**self.inputs, **{name: self.inputs[name] * mask for name, mask in masks.items()}}
        )


class Label(NamedTuple):
    rating: ev.Rating
    step: int
    difficulty: str


class Labels:
    """The paper's rule: a rating labels the step that it closes, and a task's last one the minute after.

    A shift has no steps, so there a rating labels the minute before it.
    """

    def __init__(self, marks: list[Mark]) -> None:
        self._phases = [mark for mark in marks if isinstance(mark, ev.Phase)] or [ev.Phase(-np.inf, "task")]
        self._times = [phase.t for phase in self._phases]
        tasks = Tasks()
        self._tasks = [phase for phase in self._phases if tasks.begins(phase)]
        self._starts = [phase.t for phase in self._tasks]
        self._ratings: dict[int, list[ev.Rating]] = {}
        for mark in marks:
            if isinstance(mark, ev.Rating) and mark.kind == "trust":
                # A rating at the very moment that a task starts closes the one before.
                self._ratings.setdefault(bisect_left(self._starts, mark.t), []).append(mark)

    def at(self, t: float) -> Label | None:
        """For the window that ends at `t`, if all of that window counts."""
        first, last = (bisect_right(self._times, edge) - 1 for edge in (t - WINDOW_S, t))
        ratings = self._ratings.get(task := bisect_left(self._starts, t))
        if (
            not ratings
            or not task
            or first < 0
            or any(p.phase not in ("task", "post") for p in self._phases[first : last + 1])
        ):
            return None
        phase, closing = self._phases[last], bisect_left(ratings, t, key=lambda rating: rating.t)
        at = len(ratings) - 1 if phase.phase == "post" else min(closing, len(ratings) - 1)
        since = t - (phase.t if phase.phase == "post" else ratings[at].t)
        if since > AFTER_S or (phase.shift and not -AFTER_S <= since <= 0):
            return None
        # In our own sessions, a step that goes on after the last rating was cut short, and has none.
        if ratings[at].step and t > ratings[at].t and self._worked(ratings[at].t, t) > WINDOW_S:
            return None
        return Label(ratings[at], at + 1, self._tasks[task - 1].difficulty.strip().lower())

    def _worked(self, since: float, until: float) -> float:
        ends = [*self._times[1:], until]
        spans = range(bisect_left(self._times, since), bisect_right(self._times, until))
        return sum(min(ends[at], until) - self._times[at] for at in spans if self._phases[at].phase == "task")


def examples(recordings: list[Recording]) -> Examples:
    parts, ratings = list[Examples](), 0
    for number, part in enumerate(on_all_cores(_examples_of, recordings, "cutting windows", "recordings")):
        if part:
            rating = np.where(part.rating < 0, -1, ratings + part.rating)
            parts.append(replace(part, t=number * _APART_S + part.t, rating=rating))
            ratings += part.rating.max() + 1
    if not ratings:
        raise UserError(
            "no window has both a usable signal and a rating; add ratings.csv, on the signals' clock"
        )
    return Examples(
        {name: np.concatenate([part.inputs[name] for part in parts]) for name in SIZES},
        *(np.concatenate([getattr(part, key.name) for part in parts]) for key in fields(Examples)[1:]),
    )


def _examples_of(recording: Recording) -> Examples | None:
    inputs, rows, ratings = [], [], dict[int, int]()
    labels, record, person = Labels(recording.marks), Record(), person_key(recording.about.operator)
    for t, window in recording.windows(MEASURE_EVERY):
        for outcome in window.outcomes:
            record.add(outcome)
        if window.sensors:
            inputs.append(model_inputs(window))
            label = labels.at(t)
            rows.append(
                {
                    "levels": level7_of(label.rating.score) if label else 0,
                    "people": person,
                    "t": t - recording.start,
                    "rating": ratings.setdefault(id(label.rating), len(ratings)) if label else -1,
                    "step": label.step if label else 0,
                    "difficulty": label.difficulty if label else "",
                    "expected": record.expected,
                }
            )
    if not rows:
        return None
    stacked = {name: np.concatenate([row[name] for row in inputs]) for name in SIZES}
    return Examples(stacked, **{name: np.array([row[name] for row in rows]) for name in rows[0]})


def require_teachable(all_: Examples) -> None:
    rated = all_.labelled()
    if (people := len(set(rated.people))) < 3:
        raise UserError(
            f"the ratings are of {people} people; record at least three, so that some can be held out"
        )
    if (count := len(set(rated.rating))) < 12:
        raise UserError(
            f"only {count} ratings have usable signals; collect at least 12, and better 30 for each person"
        )
    if len(set(rated.level3)) < 2:
        word = ("low", "medium", "high")[rated.level3[0] - 1]
        raise UserError(f"every rating is {word}; record tasks in which trust is higher and lower")


def folds(all_: Examples, count: int, seed: int) -> list[NDArray[np.bool_]]:
    """Each marks the windows of some of the people. Nobody is in two."""
    return [np.isin(all_.people, group) for group in dealt(all_.people[all_.levels > 0], count, seed)]


def dealt(people: NDArray[np.str_], count: int, seed: int) -> list[NDArray[np.str_]]:
    """The people, each once, shuffled into at most so many groups."""
    shuffled = np.random.default_rng(seed).permutation(np.unique(people))
    return [shuffled[at::count] for at in range(min(count, len(shuffled)))]


def class_weights(level3: NDArray[np.int64]) -> Floats:
    """So that each of the three levels counts alike. Low trust is rare, and is the one that matters."""
    counts = np.bincount(level3)
    return len(level3) / np.count_nonzero(counts) / counts[level3]


def with_dropouts(batch: Examples, rng: np.random.Generator, waveforms: float = 1.0) -> Tensors:
    """Its inputs, about half of them with some masked. A sensor always stays.

    Of those that stay, only the share `waveforms` keep their waveform as well as their context.
    """
    present, known = batch.inputs["present"], batch.inputs["known"]
    keep = rng.random(present.shape) > 0.4
    keep[:, 3] = np.where(rng.random(len(keep)) < 0.8, keep[:, 2], keep[:, 3])  # EMG mostly goes as a pair
    keep |= (rng.random(len(keep)) < 0.35)[:, None]
    keep |= ~(present * keep)[:, :4].any(1, keepdims=True)
    rested = rng.random(len(keep)) < 0.8
    known = known * np.c_[keep[:, :2], keep[:, 2:4].any(1), rested]
    keep[:, :4] &= (rng.random((len(keep), 4)) < waveforms) | (known[:, [0, 1, 2, 2]] == 0)
    observed = batch.inputs["observed"]
    if batch.watched:
        observed = observed * (rng.random(observed.shape) > 0.35)
        nothing_worn = ~(present * keep)[:, :4].any(1) & ~known[:, :3].any(1)
        observed[nothing_worn] = batch.inputs["observed"][nothing_worn]
        unworn = observed[:, :2].any(1) & (rng.random(len(keep)) < 0.4)
        keep[unworn, :4] = known[unworn, :3] = 0
    return {**batch.inputs, "present": present * keep, "known": known, "observed": observed}

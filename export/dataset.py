"""A study's labelled windows, cut by the very code that runs on the Pi."""

from bisect import bisect_left, bisect_right
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from tqdm import tqdm

from edge import events as ev
from edge.errors import UserError
from edge.formats.recording import Mark, Recording
from edge.names import person_key
from edge.runtime import Tensors
from edge.tower.tasks import Tasks
from edge.trust.inputs import SIZES, model_inputs
from edge.trust.levels import level7_of

# Neighbouring windows are near copies. About one a second is plenty.
STRIDE = 9
WINDOW_S = 3.0
AFTER_S = 60.0


@dataclass(frozen=True)
class Examples:
    inputs: Tensors
    levels: NDArray[np.int64]  # 1–7
    people: NDArray[np.str_]

    def __len__(self) -> int:
        return len(self.levels)

    def take(self, rows: NDArray[np.bool_] | NDArray[np.int64]) -> "Examples":
        return Examples(
            {name: all_[rows] for name, all_ in self.inputs.items()}, self.levels[rows], self.people[rows]
        )


class Labels:
    """The paper's rule: a rating labels the step that it closes, and a task's last one the minute after."""

    def __init__(self, marks: list[Mark]) -> None:
        phases = [mark for mark in marks if isinstance(mark, ev.Phase)] or [ev.Phase(-np.inf, "task")]
        self._phases = phases
        self._times = [phase.t for phase in phases]
        tasks = Tasks()
        self._starts = starts = [phase.t for phase in phases if tasks.begins(phase)]
        self._ratings: dict[int, list[ev.Rating]] = {}
        for mark in marks:
            if isinstance(mark, ev.Rating) and mark.kind == "trust":
                # A rating at the very moment that a task starts closes the one before.
                self._ratings.setdefault(bisect_left(starts, mark.t), []).append(mark)

    def at(self, t: float) -> int | None:
        """The level for the window that ends at `t`, if all of that window counts."""
        first, last = (bisect_right(self._times, edge) - 1 for edge in (t - WINDOW_S, t))
        ratings = self._ratings.get(bisect_left(self._starts, t))
        if (
            not ratings
            or first < 0
            or any(p.phase not in ("task", "post") for p in self._phases[first : last + 1])
        ):
            return None
        closing = bisect_left(ratings, t, key=lambda rating: rating.t)
        phase = self._phases[last]
        if phase.phase == "post":
            return level7_of(ratings[-1].score) if t - phase.t <= AFTER_S else None
        if closing < len(ratings):
            return level7_of(ratings[closing].score)
        return level7_of(ratings[-1].score) if t - ratings[-1].t <= AFTER_S else None


def examples(recordings: list[Recording]) -> Examples:
    rows, levels, people = [], [], []
    for recording in tqdm(recordings, desc="cutting windows", unit=" recordings", disable=None):
        labels = Labels(recording.marks)
        for t, window in recording.windows(STRIDE):
            if window.signals and (level := labels.at(t)):
                rows.append(model_inputs(window))
                levels.append(level)
                people.append(person_key(recording.about.operator))
    if not rows:
        raise UserError(
            "no window has both a usable signal and a rating; add ratings.csv, on the signals' clock"
        )
    inputs = {name: np.concatenate([row[name] for row in rows]) for name in SIZES}
    return Examples(inputs, np.array(levels), np.array(people))


def split_by_person(all_: Examples, rng: np.random.Generator) -> tuple[Examples, Examples]:
    """Those to train on, and the fifth of the people who are kept to report on."""
    people = np.unique(all_.people)
    if len(people) < 2:
        raise UserError("the ratings are of one person; record at least two, so that one can be held out")
    unseen = np.isin(all_.people, rng.choice(people, max(1, round(len(people) / 5)), replace=False))
    return all_.take(~unseen), all_.take(unseen)


def with_dropouts(inputs: Tensors, rng: np.random.Generator) -> Tensors:
    """The same windows, about half of them with some inputs masked. One body signal always stays."""
    present = inputs["present"]
    keep = rng.random(present.shape) > 0.4
    keep[:, 3] = np.where(rng.random(len(keep)) < 0.8, keep[:, 2], keep[:, 3])  # EMG mostly goes as a pair
    keep |= (rng.random(len(keep)) < 0.35)[:, None]
    keep |= ~(present * keep)[:, :4].any(1, keepdims=True)
    return {**inputs, "present": present * keep}

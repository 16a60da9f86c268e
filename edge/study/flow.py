"""The study's flow, as a history of places that can be walked back and forth. No I/O and no clock."""

from dataclasses import dataclass, field, replace
from statistics import fmean

from edge.errors import UserError
from edge.events import Phase, Rating
from edge.protocol import Texts
from edge.site import StudySite

# Each stage, with the phase that the cabinet is told.
STAGES = {
    "check": "prep",
    "rest": "rest",
    "workload_before": "questionnaire",
    "ready": "prep",
    "step": "task",
    "trust": "questionnaire",
    "post": "post",
    "workload_after": "questionnaire",
    "done": "prep",
    "working": "task",
}
Key = tuple[str, str, int]  # a rating's kind, task and step


@dataclass(frozen=True)
class Place:
    stage: str
    t: float  # when it was reached, on the session's clock
    task: int = 0  # from 1, in this session's order
    attempt: int = 1
    step: int = 0
    collapsed: bool = False  # at this step, which therefore ends the task
    answers: dict[str, int] = field(default_factory=dict)  # to the questionnaire that was left to get here

    @property
    def task_id(self) -> str:
        return (
            ""
            if not self.task
            else str(self.task)
            if self.attempt == 1
            else f"{self.task} try {self.attempt}"
        )


@dataclass
class Flow:
    plan: StudySite  # with its tasks in this session's order
    done: list[Place] = field(default_factory=lambda: [Place("check", 0.0)])
    undone: list[Place] = field(default_factory=list)
    shift: bool = False  # after the rest comes ordinary work, with a rating now and then

    @property
    def here(self) -> Place:
        return self.done[-1]

    @property
    def questions(self) -> Texts:
        if self.here.stage == "trust":
            return self.plan.trust_items
        return self.plan.workload_items if self.here.stage.startswith("workload") else ()

    @property
    def duration(self) -> float | None:
        """Of a stage that ends by itself."""
        return {"rest": self.plan.rest_s, "post": self.plan.post_s}.get(self.here.stage)

    def phase(self, t: float) -> Phase:
        here = self.here
        if self.shift:  # the work does not stop for a rating
            return Phase(t, "task" if here.task else STAGES[here.stage], here.task_id, shift=True)
        return Phase(
            t, STAGES[here.stage], here.task_id, self.plan.tasks[here.task - 1][0] if here.task else ""
        )

    def advance(self, t: float, answers: object = None, collapsed: bool = False) -> None:
        """Leave this stage in the usual way. A questionnaire needs its answers."""
        here = self.here
        place = replace(here, t=t, answers=self._checked(answers))
        match here.stage:
            case "check":
                self._go(replace(place, stage="rest"))
            case "rest" | "trust" if self.shift:
                self._go(replace(place, stage="working", task=1))
            case "working":
                self._go(replace(place, stage="trust", step=here.step + 1))
            case "rest" | "workload_after":
                more = here.task < len(self.plan.tasks)
                self._go(
                    Place(
                        "workload_before" if more else "done",
                        t,
                        (here.task + 1) * more,
                        answers=place.answers,
                    )
                )
            case "workload_before":
                self._go(replace(place, stage="ready"))
            case "trust" if here.collapsed or here.step >= self.plan.blocks:
                self._go(replace(place, stage="post"))
            case "ready" | "trust":
                self._go(replace(place, stage="step", step=here.step + 1))
            case "step":
                self._go(replace(place, stage="trust", collapsed=collapsed))
            case "post":
                self._go(replace(place, stage="workload_after"))
            case _:
                raise UserError("The study is done; close the session.")

    def collapse_now(self) -> None:
        """The tower fell while its last block was being rated."""
        self.done[-1] = replace(self.here, collapsed=True)

    def end_task(self, t: float) -> None:
        """Go on to the minute after, with no rating for the step under way."""
        if self.shift or self.here.stage not in ("step", "trust"):
            raise UserError("No task is under way; start one first.")
        self._go(replace(self.here, stage="post", t=t, answers={}))

    def repeat_task(self, t: float) -> None:
        """Begin it again. The answers of the attempt so far no longer count."""
        if self.shift or not self.here.task:
            raise UserError("No task has begun; go on to one first.")
        self._go(Place("workload_before", t, self.here.task, self.here.attempt + 1))

    def undo(self) -> None:
        if len(self.done) < 2:
            raise UserError("There is nothing to undo; this is the first stage.")
        self.undone.append(self.done.pop())

    def redo(self) -> None:
        if not self.undone:
            raise UserError("There is nothing to redo; undo something first.")
        self.done.append(self.undone.pop())

    def ratings(self) -> dict[Key, Rating]:
        """Those that hold, each dated to when its questionnaire opened."""
        attempts = {place.task: place.attempt for place in self.done}
        ratings = {}
        for asked, after in zip(self.done, self.done[1:], strict=False):
            if after.answers and asked.attempt == attempts[asked.task]:
                kind, _, when = asked.stage.partition("_")
                key = kind, asked.task_id, {"before": 1, "after": 2}.get(when, asked.step)
                ratings[key] = Rating(
                    asked.t,
                    fmean(after.answers.values()),
                    kind,
                    dict(after.answers),
                    *key[1:],
                    asked.collapsed and kind == "trust",
                )
        return ratings

    def _go(self, place: Place) -> None:
        self.done.append(place)
        self.undone = []

    def _checked(self, answers: object) -> dict[str, int]:
        given = answers if isinstance(answers, dict) else {}
        if any(type(given.get(name)) is not int or not 1 <= given[name] <= 7 for name, _ in self.questions):
            raise UserError("An answer is missing; give each question one from 1 to 7.")
        return {name: given[name] for name, _ in self.questions}

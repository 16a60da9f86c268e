"""Where one task ends and the next begins, going by a study's phases."""

from edge.events import Phase


class Tasks:
    def __init__(self) -> None:
        self._last: Phase | None = None
        self._over = True

    def begins(self, phase: Phase) -> bool:
        """Take the next phase, and say whether it begins a task.

        A questionnaire only interrupts one. A task with a name is also taken up again after anything
        but a rest, as happens when its end is undone.
        """
        if phase.phase != "task":
            self._over |= phase.phase != "questionnaire"
            self._last = None if phase.phase in ("rest", "none") else self._last
            return False
        last, over, self._over = self._last, self._over, False
        same = last and phase.task == last.task and phase.difficulty.lower() in ("", last.difficulty.lower())
        if same if phase.task else last and not over:
            return False
        self._last = phase
        return True

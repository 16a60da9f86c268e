"""Where one task ends and the next begins, going by a study's phases."""

from edge.events import Phase


class Tasks:
    def __init__(self) -> None:
        self._current: str | None = None

    def begins(self, phase: Phase) -> bool:
        """Take the next phase, and say whether it begins a task. A questionnaire only interrupts one."""
        if phase.phase == "task" and (self._current is None or phase.task not in ("", self._current)):
            self._current = phase.task
            return True
        if phase.phase not in ("task", "questionnaire"):
            self._current = None
        return False

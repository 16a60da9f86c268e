"""What the service's loop expects of anything that it waits on."""

import logging
from collections.abc import Callable, Collection
from typing import TYPE_CHECKING, Protocol

if TYPE_CHECKING:  # it brings numpy, which the quickest commands do without
    from edge.events import Event

Now = Callable[[], float]
log = logging.getLogger("cotrust")
_LONGEST_TURN_S = 0.2
# Troubles that pass by themselves, or that are no device's fault. cotrust doctor goes by these.
LENT = "another cotrust command is using it"
FILLING = "filling its window: if this lasts, the signal is flat or broken up"
PAUSED = "paused"
ITS_PROCESS = "its process"


class Closable(Protocol):
    def close(self) -> None: ...


class Source(Closable, Protocol):
    status: "Status"

    def descriptors(self) -> list[int]:
        """What to wake for."""

    def poll(self, ready: Collection[int]) -> "list[Event]":
        """Read what is ready and see to timeouts. Never blocks, and never raises for a lost device."""


class Patience:
    """How long we have waited. Time in which the Pi itself stood still does not count against a device."""

    def __init__(self, now: Now) -> None:
        self._now = now
        self.reset()

    def reset(self) -> None:
        self._waited, self._looked = 0.0, self._now()

    def waited(self) -> float:
        before, self._looked = self._looked, self._now()
        self._waited += min(self._looked - before, _LONGEST_TURN_S)
        return self._waited


class Status:
    """Logs a link's trouble once, however often it is retried, and its end."""

    def __init__(self, name: str) -> None:
        self._name = name
        self.trouble = ""

    def report(self, trouble: str) -> None:
        if trouble != self.trouble:
            log.warning("%s: %s", self._name, trouble or "working again")
            self.trouble = trouble

"""A session's own clock, which goes on through restarts of the service and reboots of the Pi."""

import time
from pathlib import Path

from edge.link import Now
from edge.study.session import Session

SAVE_S = 5.0
# A restart is taken to last no longer than this, since after a reboot nobody knows.
_LONGEST_BREAK_S = 3600.0


class SessionClock:
    def __init__(self, now: Now) -> None:
        self.offset = 0.0  # from the service's clock to the session's
        self._now = now
        self._boot = _boot()

    def now(self) -> float:
        return round(self._now() + self.offset, 6)

    def begin(self) -> None:
        self.offset = -self._now()

    def resume(self, session: Session) -> float | None:
        """Returns the seconds since it was saved. A Pi has no clock of its own, so after a reboot, None."""
        rebooted = session.boot != self._boot
        away = time.time() - session.saved if rebooted else time.monotonic() - session.uptime
        self.offset = session.clock + min(max(away, SAVE_S + 1), _LONGEST_BREAK_S) - self._now()
        return None if rebooted else away

    def stamp(self, session: Session) -> None:
        session.clock, session.saved = self.now(), time.time()
        session.boot, session.uptime = self._boot, time.monotonic()


def _boot() -> str:
    return Path("/proc/sys/kernel/random/boot_id").read_text().strip()

"""The state folder: what the service must still know after a restart."""

import fcntl
import json
from pathlib import Path

from edge.disk import create_private
from edge.errors import UserError
from edge.link import log

ADVICE = "advice"
RECORD = "record.json"
SESSION = "session.json"
WITHDRAWN = "withdrawn"  # a folder, with an empty file named for each such session
DASHBOARD = "dashboard.json"


class StateFolder:
    """Held by one process at a time."""

    def __init__(self, path: Path) -> None:
        self.path = path
        try:
            path.mkdir(mode=0o700, parents=True, exist_ok=True)
            self._lock = create_private(path / "lock", "wb")
        except OSError as error:
            raise UserError(
                f"cannot keep state in {path} ({error.strerror}); set state to a folder of yours"
            ) from None
        try:
            fcntl.flock(self._lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            self._lock.close()
            raise UserError(
                f"another cotrust is using {path}; stop it, or give this one its own state"
            ) from None

    def last_advice(self, slowest: int) -> int:
        path = self.path / ADVICE
        if not path.exists():
            return 100
        text = path.read_bytes().strip()
        if text.isdigit() and len(text) <= 3:
            return int(text)
        log.warning("%s is damaged; starting from the slowest advice", path)
        return slowest

    def last_record(self) -> tuple[float, ...]:
        """The robot's, which limits the advice. If it is damaged, the robot is taken to have just failed."""
        try:
            successes, failures, count, failing = map(float, json.loads((self.path / RECORD).read_bytes()))
        except FileNotFoundError:
            return ()
        except (ValueError, TypeError):
            log.warning("%s is damaged; the advice does not rise until the robot's next success", RECORD)
            return 0.0, 0.0, 0.0, 1.0
        return successes, failures, count, failing

    def close(self) -> None:
        self._lock.close()

"""What the desk knows of the disk, and its tidying. All of the work is on the disk's thread."""

import shutil
import time
from contextlib import suppress
from functools import partial
from itertools import count
from pathlib import Path

from edge.disk import Disk
from edge.errors import UserError
from edge.formats import profile
from edge.formats.mcap_file import read_about
from edge.formats.paths import SUFFIX, corrections_of
from edge.link import log
from edge.site import Site
from edge.state import WITHDRAWN

# Left free for the system, and for the session's own state.
RESERVE = 50_000_000
_BYTES_A_MINUTE = 750_000  # an upper bound
_TIDY_S = 3600.0
_JUMP_S = 86400.0


class Store:
    def __init__(self, site: Site, disk: Disk) -> None:
        self._site, self._disk = site, disk
        self._tidied = -float("inf")
        self._wall = time.time() - time.monotonic()
        self._look()

    @property
    def free_minutes(self) -> int:
        return max(0, self._free - RESERVE) // _BYTES_A_MINUTE

    def refresh(self, now: float, spare: str) -> None:
        """`spare` names the open session."""
        if not self._disk.behind:
            self._disk.submit(self._look)
        # After the date has leapt, nobody knows how old a file is.
        steady = abs(time.time() - time.monotonic() - self._wall) < _JUMP_S
        if (days := self._site.recording.keep_days) and steady and now - self._tidied >= _TIDY_S:
            self._tidied = now
            self._disk.submit(partial(delete_older, self._site.recordings, days, spare))

    def next_part(self, session: str, parts: int) -> tuple[int, Path]:
        """Its number and its file. The count of parts may not have been saved before a power cut."""
        paths = ((part, self._site.recordings / f"{session}-{part}{SUFFIX}") for part in count(parts + 1))
        return next((part, path) for part, path in paths if not path.exists())

    def profile_for(self, operator: str, bundle: str) -> profile.Profile | None:
        return next(iter(profile.theirs(self.profiles, operator, bundle).values()), None)

    def delete(self, session: str) -> None:
        def job() -> None:
            for path in self._site.recordings.glob(f"*{session}-*{SUFFIX}"):
                corrections_of(path).unlink(missing_ok=True)
                path.unlink()
            # For pull, which may have copied some of it already.
            (folder := self._site.state / WITHDRAWN).mkdir(mode=0o700, exist_ok=True)
            (folder / session).touch(0o600)

        self._disk.submit(job)

    def _look(self) -> None:
        self._free = free_bytes(self._site.recordings)
        self.profiles = profile.profiles_in(self._site.state / profile.FOLDER)


def free_bytes(path: Path) -> int:
    return shutil.disk_usage(next(place for place in (path, *path.parents) if place.exists())).free


def delete_older(folder: Path, days: float, spare: str) -> None:
    """Only our own recordings, only whole sessions, and never the one named `spare`."""
    sessions: dict[str, list[Path]] = {}
    for path in folder.glob(f"*{SUFFIX}"):
        with suppress(UserError):
            sessions.setdefault(read_about(path).session, []).append(path)
    for name, paths in sessions.items():
        if (
            name not in ("", spare)
            and time.time() - max(path.stat().st_mtime for path in paths) > days * 86400
        ):
            for path in paths:
                corrections_of(path).unlink(missing_ok=True)
                path.unlink()
            log.warning("deleted session %s, which is older than recording.keep_days", name)

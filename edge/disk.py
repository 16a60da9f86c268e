"""The one thread that touches the disk while the service runs, so that a slow card delays nothing."""

import os
import queue
import threading
from collections.abc import Callable
from pathlib import Path
from typing import BinaryIO, cast

from edge.link import Status, log

# Two minutes of recording.
_MOST_JOBS = 300


class Disk:
    def __init__(self) -> None:
        self._jobs: queue.Queue[Callable[[], object] | None] = queue.Queue()
        self._files: dict[Path, bytes] = {}
        self._written: dict[Path, bytes] = {}
        self.status = Status("disk")
        self._thread = threading.Thread(target=self._work, daemon=True)
        self._thread.start()

    @property
    def backlog(self) -> int:
        return self._jobs.qsize()

    @property
    def behind(self) -> bool:
        """Whoever has a stream of jobs must stop, which is what bounds the queue."""
        return self.backlog >= _MOST_JOBS

    def submit(self, job: Callable[[], object]) -> None:
        self._jobs.put(job)

    def keep(self, path: Path, content: bytes) -> None:
        """Make a small file say this, after every job submitted so far. Only the newest content counts."""
        if self._files.get(path) != content:
            self._files[path] = content
            if not self.behind:
                self.submit(lambda: None)

    def close(self) -> None:
        self._jobs.put(None)
        self._thread.join(15)

    def _work(self) -> None:
        while True:
            job = self._jobs.get()
            try:
                if job:
                    job()
                files = self._files.copy()
                if self._jobs.empty() or not job:
                    for path, content in files.items():
                        if self._written.get(path) != content:
                            replace_file(path, content)
                            self._written[path] = content
                    self.status.report("")
            except OSError as error:
                self.status.report(
                    f"{error.filename or 'a write'} failed ({error.strerror}); free some space"
                )
            except Exception:  # one job's fault must not end recording for good
                log.exception("disk: a job failed")
            if not job:
                return


def create_private(path: Path, mode: str = "xb") -> BinaryIO:
    """A file that only its owner can read."""
    return cast(BinaryIO, open(path, mode, opener=lambda name, flags: os.open(name, flags, 0o600)))


def replace_file(path: Path, content: bytes) -> None:
    """After a power cut the file is all old or all new."""
    draft = path.with_suffix(".new")
    with create_private(draft, "wb") as file:
        file.write(content)
        sync(file)
    rename(draft, path)


def sync(file: BinaryIO) -> None:
    file.flush()
    os.fsync(file.fileno())


def rename(draft: Path, path: Path) -> None:
    draft.replace(path)
    folder = os.open(path.parent, os.O_RDONLY)
    try:
        os.fsync(folder)  # or a power cut could undo it
    finally:
        os.close(folder)

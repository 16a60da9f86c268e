"""Records one part of a session. The loop only gathers events; the disk's thread does the rest."""

from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import BinaryIO

from edge.disk import Disk, create_private, rename, sync
from edge.events import Event, Rating, Retraction, Settings
from edge.formats.mcap_writer import RecordingWriter
from edge.formats.recording import About
from edge.link import log
from edge.study.store import RESERVE, free_bytes

# Just under four steps, so that a sync comes at least every 0.5 s.
SYNC_S = 0.39


class Recorder:
    def __init__(self, disk: Disk, path: Path, about: About, settings: Settings) -> None:
        self.path = path
        self.trouble = ""  # why it has stopped
        self._disk = disk
        self._head = about, settings
        self._events: list[Event] = []
        self._handed = settings.t
        self._answers = self._answers_synced = 0
        self._open: tuple[BinaryIO, RecordingWriter] | None = None

    def add(self, event: Event) -> None:
        self._answers += isinstance(event, Rating | Retraction)
        if not self.trouble:
            self._events.append(event)

    @property
    def losing_answers(self) -> bool:
        """Whether some are not on disk, and cannot be counted on to get there."""
        return self._answers > self._answers_synced and bool(self.trouble or not self._open)

    def flush(self, now: float, at_once: bool = False) -> None:
        if self._events and (at_once or now - self._handed >= SYNC_S):
            if self._disk.behind:
                self._stop("the disk is too slow")
            else:
                self._disk.submit(partial(self._write, self._events, self._answers))
            self._events, self._handed = [], now

    def close(self) -> None:
        self.flush(0.0, at_once=True)
        self._disk.submit(self._finish)

    def _stop(self, why: str) -> None:
        if not self.trouble:
            self.trouble = why
            log.warning("recording has stopped: %s; free some space, then resume it on the dashboard", why)

    # These two run on the disk's thread.

    def _write(self, events: list[Event], answers: int) -> None:
        if self.trouble:
            return
        try:
            # Under its own name a file is never without its head. The first write is small, and
            # restates the ratings, so it may use the reserve.
            draft = self.path.with_name(f".{self.path.name}")
            if first := self._open is None:
                self.path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
                file = create_private(draft, "wb")
                self._open = file, RecordingWriter(file, *self._head, indexed=False)
            assert self._open
            file, writer = self._open
            writer.write(events)
            writer.flush()
            sync(file)
            if first:
                rename(draft, self.path)
            self._answers_synced = answers
            if free_bytes(self.path) < RESERVE:
                self._finish()
                self._stop("the disk is full")
        except Exception as error:  # whatever it was, the page must say that nothing is being recorded
            self._stop(str(getattr(error, "strerror", error)).lower())
            self._finish(whole=False)

    def _finish(self, whole: bool = True) -> None:
        if self._open:
            (file, writer), self._open = self._open, None
            with suppress(OSError), file:  # without its end it still opens
                if whole:
                    writer.finish()
                    sync(file)

"""Keeps the last advice on disk, so that a restart cannot speed the robot up."""

import os
import threading
from pathlib import Path

from edge.errors import UserError
from edge.link import Status, log
from edge.trust.advice import SPEEDS


class AdviceMemory:
    """The disk is behind a thread, whose queue is one value long: only the newest matters."""

    def __init__(self, folder: Path) -> None:
        self._path = folder / "advice"
        try:
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            self.last = self._recall()
            self._write(self.last)  # a folder that cannot be written is found now
        except OSError as error:
            raise UserError(
                f"cannot keep state in {folder} ({error.strerror}); set state to a folder of yours"
            ) from None
        self._stored = self.last
        self._closing = False
        self._wake = threading.Event()
        self._thread = threading.Thread(target=self._work, daemon=True)
        self._thread.start()

    def keep(self, speed: int) -> None:
        if speed != self.last:
            self.last = speed
            self._wake.set()

    def close(self) -> None:
        self._closing = True
        self._wake.set()
        self._thread.join(5)

    def _recall(self) -> int:
        if not self._path.exists():
            return 100
        text = self._path.read_bytes().strip()
        if text.isdigit() and len(text) <= 3:
            return int(text)
        log.warning("%s is damaged; starting from the slowest advice", self._path)
        return SPEEDS[0]

    def _work(self) -> None:
        status = Status("disk")
        closing = False
        while not closing:
            self._wake.wait(1.0 if status.trouble else None)
            self._wake.clear()
            closing, speed = self._closing, self.last
            try:
                if speed != self._stored:
                    self._write(speed)
                    self._stored = speed
                status.report("")
            except OSError as error:
                status.report(f"cannot save the advice in {self._path} ({error.strerror}); free some space")

    def _write(self, speed: int) -> None:
        draft = self._path.with_suffix(".new")
        with open(draft, "w", opener=lambda path, flags: os.open(path, flags, 0o600)) as file:
            print(speed, file=file, flush=True)
            os.fsync(file.fileno())
        draft.replace(self._path)
        folder = os.open(self._path.parent, os.O_RDONLY)
        try:
            os.fsync(folder)  # or a power cut could undo the rename
        finally:
            os.close(folder)

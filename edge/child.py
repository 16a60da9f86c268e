"""A helper process of the service, spoken to in lines. It can be killed, and is started again."""

import json
import os
import subprocess
import sys
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path
from typing import Any

from edge.link import ITS_PROCESS, Now, Status

_RETRY_S = 0.1
_LONGEST_RETRY_S = 5.0
_MOST_UNSENT = 1 << 20


class Child:
    def __init__(
        self, module: str, job: dict[str, Any], now: Now, status: Status, keep: tuple[int, ...] = ()
    ) -> None:
        """The child reads `job` as its first line, where no other user can see it, and inherits `keep`."""
        self._module, self._job, self._keep = module, json.dumps(job, default=str).encode(), keep
        self._now = now
        self._status = status
        self._retry_s, self._retry_at = _RETRY_S, 0.0
        self._unread = self._unsent = b""
        self.process: subprocess.Popen[bytes] | None = None
        self._start()

    def descriptors(self) -> list[int]:
        return [self.process.stdout.fileno()] if self.process and self.process.stdout else []

    def read(self, ready: Collection[int]) -> list[dict[str, Any]]:
        """What it has said. Also sees to unsent lines and to restarts."""
        if not self.process:
            if self._now() >= self._retry_at:
                self._start()
            return []
        if self._unsent:
            self._push()
        if (pipe := self.descriptors()[0]) not in ready:
            return []
        if not (data := os.read(pipe, 65536)):
            self.restart(self._status.trouble or f"{ITS_PROCESS} ended; restarting it")
            return []
        *lines, self._unread = (self._unread + data).split(b"\n")
        return [json.loads(line) for line in lines if line.startswith(b"{")]

    @property
    def behind(self) -> bool:
        return bool(self._unsent)

    def send(self, line: bytes) -> None:
        if len(self._unsent) > _MOST_UNSENT:
            self.restart(f"{ITS_PROCESS} hangs; restarting it")
        if self.process:
            self._unsent += line + b"\n"
            self._push()

    def worked(self) -> None:
        self._retry_s = _RETRY_S
        self._status.report("")

    def restart(self, trouble: str) -> None:
        self._status.report(trouble)
        self.close()
        self._retry_at = self._now() + self._retry_s
        self._retry_s = min(2 * self._retry_s, _LONGEST_RETRY_S)

    def close(self) -> None:
        if self.process and self.process.stdin and self.process.stdout:
            self.process.kill()
            self.process.stdin.close()
            self.process.stdout.close()
            # One that is stuck in a driver may take long to go, and subprocess reaps that later.
            with suppress(subprocess.TimeoutExpired):
                self.process.wait(0.01)
        self.process = None
        self._unread = self._unsent = b""

    def _push(self) -> None:
        assert self.process and self.process.stdin
        with suppress(BlockingIOError, BrokenPipeError):  # its end shows at the next read
            self._unsent = self._unsent[os.write(self.process.stdin.fileno(), self._unsent) :]

    def _start(self) -> None:
        try:
            self.process = subprocess.Popen(
                [sys.executable, "-m", self._module],
                cwd=Path(__file__).parents[1],  # where -m finds this very package
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.DEVNULL,  # libraries chatter there, and might quote a token
                pass_fds=self._keep,
                start_new_session=True,  # so that Ctrl-C reaches only the service
            )
        except OSError as error:
            self.restart(f"cannot start {ITS_PROCESS} ({error.strerror}); free some memory")
            return
        assert self.process.stdin
        os.set_blocking(self.process.stdin.fileno(), False)
        self.send(self._job)

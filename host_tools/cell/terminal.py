"""Pseudo-terminals, which stand in for USB and RS-485 ports."""

import os
import select
import termios
import threading
import time
import tty
from contextlib import suppress
from pathlib import Path


class Terminal:
    """Programs open `path` as a serial port. The device is at the other end, `far`."""

    def __init__(self, path: Path) -> None:
        self.path = path
        # We hold the near end too, or the far one would fail whenever nobody has the port open.
        self.far, self._near = os.openpty()
        tty.setraw(self._near)
        os.set_blocking(self.far, False)
        self._read_at = time.monotonic()
        path.symlink_to(os.ttyname(self._near))

    def lose_unread(self) -> None:
        """A real port keeps nothing for a program that opens it later."""
        if not select.select([self._near], [], [], 0)[0]:
            self._read_at = time.monotonic()
        elif time.monotonic() - self._read_at > 0.3:
            termios.tcflush(self._near, termios.TCIFLUSH)

    def close(self) -> None:
        self.path.unlink(missing_ok=True)
        os.close(self.far)
        os.close(self._near)


def join(one: Terminal, other: Terminal, stop: threading.Event) -> None:
    """Be the cable between two ports. What nobody reads is lost, as on a wire."""
    across = {one.far: other, other.far: one}
    while not stop.is_set():
        ready = select.select(list(across), [], [], 0.1)[0]
        other.lose_unread()
        for end in ready:
            with suppress(BlockingIOError):
                os.write(across[end].far, os.read(end, 4096))

"""Pseudo-terminals, which stand in for USB and RS-485 ports."""

import os
import select
import termios
import time
import tty
from pathlib import Path


class Terminal:
    """Programs open `path`, or one of its other names, as a serial port. The device is at the `far` end."""

    def __init__(self, path: Path, *others: Path) -> None:
        self.path = path
        self._names = (path, *others)
        # We hold the near end too, or the far one would fail whenever nobody has the port open.
        self.far, self.near = os.openpty()
        tty.setraw(self.near)
        os.set_blocking(self.far, False)
        self._read_at = time.monotonic()
        for name in self._names:
            name.parent.mkdir(parents=True, exist_ok=True)
            name.symlink_to(os.ttyname(self.near))

    def lose_unread(self) -> None:
        """A real port keeps nothing for a program that opens it later."""
        if not select.select([self.near], [], [], 0)[0]:
            self._read_at = time.monotonic()
        elif time.monotonic() - self._read_at > 0.3:
            termios.tcflush(self.near, termios.TCIFLUSH)

    def close(self) -> None:
        for name in self._names:
            name.unlink(missing_ok=True)
        os.close(self.far)
        os.close(self.near)

"""Pseudo-terminals, which stand in for USB and RS-485 ports."""

import os
import select
import threading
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
        path.symlink_to(os.ttyname(self._near))

    def close(self) -> None:
        self.path.unlink(missing_ok=True)
        os.close(self.far)
        os.close(self._near)


def join(one: Terminal, other: Terminal, stop: threading.Event) -> None:
    """Be the cable between two ports. What nobody reads is lost, as on a wire."""
    across = {one.far: other.far, other.far: one.far}
    while not stop.is_set():
        for end in select.select(list(across), [], [], 0.1)[0]:
            with suppress(BlockingIOError):
                os.write(across[end], os.read(end, 4096))

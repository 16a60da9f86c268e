"""The virtual Pico's USB cable, in real time, and the program that runs the board on it.

python -m host_tools.cell.pico.usb PORT_FD FEED_FD START_US CLOCK_ERROR
"""

import select
import sys
import time

from host_tools.cell.pico.board import Board
from host_tools.cell.pico.skin import Skin

# Both read the system's monotonic clock.
_monotonic_us = getattr(time, "ticks_us", lambda: time.monotonic_ns() // 1000)


class Cable:
    """One end of a pseudo-terminal, which must not block."""

    def __init__(self, descriptor: int, start_us: int) -> None:
        self._port = open(descriptor, "r+b", 0)
        self._start = start_us
        self._poll = select.poll()
        self._poll.register(self._port, select.POLLIN)

    def wait(self, until: float) -> float:
        """Wait for that time, or for the host to send something. Returns the time."""
        left = until - (_monotonic_us() - self._start)
        if left > 0:
            self._poll.poll(int(left // 1000) + 1)
        return _monotonic_us() - self._start

    def read(self) -> bytes:
        return self._port.read(256) or b""

    def write(self, data: bytes) -> int:
        return self._port.write(data) or 0


if __name__ == "__main__":
    port, feed, start = (int(argument) for argument in sys.argv[1:4])
    try:
        Board(Skin(open(feed, "rb")), Cable(port, start), float(sys.argv[4])).boot()
    except EOFError:
        pass  # the cell has closed

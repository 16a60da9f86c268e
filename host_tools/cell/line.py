"""The RS-485 line between the Pi's adapter and the cabinet, and its faults."""

import os
import random
import select
import threading
from contextlib import suppress

from host_tools.cell.cabinet import with_crc
from host_tools.cell.terminal import Terminal

# A request to station 7 and its answer, whose data holds what looks like the start of a request to us.
_OTHERS = with_crc(bytes.fromhex("07 03 0000 0003")) + with_crc(bytes.fromhex("07 03 06 0104 1000 000c"))


class Line:
    def __init__(self, pi: Terminal, robot: Terminal) -> None:
        self.faults: set[str] = set()
        self._pi, self._robot = pi, robot
        self._late = b""
        self._random = random.Random(0)

    def serve(self, stop: threading.Event) -> None:
        while not stop.is_set():
            self._robot.lose_unread()
            self.turn(0.004 if self._late else 0.1)

    def turn(self, timeout: float) -> None:
        ready = select.select([self._pi.far, self._robot.far], [], [], timeout)[0]
        to_pi, self._late = self._late, b""
        if self._pi.far in ready:
            _send(self._robot, reply := os.read(self._pi.far, 4096))
            to_pi += reply * ("echoed-frames" in self.faults)
        if self._robot.far in ready:
            request = _OTHERS * ("other-slaves" in self.faults) + os.read(self._robot.far, 4096)
            cut = self._random.randrange(len(request)) if "split-frames" in self.faults else len(request)
            to_pi, self._late = to_pi + request[:cut], request[cut:]
        if to_pi:
            _send(self._pi, to_pi)


def _send(port: Terminal, data: bytes) -> None:
    """What nobody reads is lost, as on a wire."""
    with suppress(BlockingIOError):
        os.write(port.far, data)

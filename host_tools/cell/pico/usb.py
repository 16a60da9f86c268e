"""The virtual Pico's USB cable and its faults, and the program that runs the board on it.

It reads its job from `host_tools.cell.board` as a line of JSON. Orders come and reports go on a pipe each.
"""

import json
import os
import select
import sys
import time
from random import getrandbits, seed

from host_tools.cell.pico.board import Board
from host_tools.cell.pico.chip import NEVER
from host_tools.cell.pico.skin import Skin

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

# Both read the system's monotonic clock.
_monotonic_us = getattr(time, "ticks_us", lambda: time.monotonic_ns() // 1000)
_BURST_US = 500_000


class Cable:
    """One end of a pseudo-terminal, which must not block."""

    board: Board

    def __init__(self, job: "dict[str, Any]") -> None:
        self._port = open(job["port"], "r+b", 0)
        self._orders, self._reports = open(job["orders"], "rb", 0), open(job["reports"], "wb", 0)
        # With no `start`, time stands still until the cell moves it on.
        self._start: int | None = job["start"]
        self._now = self._allowed = job["now"]
        self._port_poll, self._poll = select.poll(), select.poll()
        self._port_poll.register(self._port, select.POLLIN)
        for stream in (self._port, self._orders):
            self._poll.register(stream, select.POLLIN)
        self._faults: set[str] = set()
        self._heard = self._held = b""
        self._timed, self._converted = job["timed"], 0.0
        self._conversions: list[tuple[float, int]] = []

    def wait(self, until: float) -> float:
        """Wait for that time, or for the host to send something. Returns the time."""
        before = self._now
        if self._start is None:
            while until > self._allowed and not self._has_input():
                self._now = self._allowed
                self._report({"conversions": self._conversions})
                self._conversions = []
                self._obey()
            self._now = self._now if until > self._allowed else max(self._now, until)
        else:
            left = until - (_monotonic_us() - self._start)
            if left > 0 and self._poll.poll(int(left // 1000) + 1) and not self._has_input():
                self._obey()
            self._now = _monotonic_us() - self._start
        if self._held and ("usb-bursts" not in self._faults or self._now // _BURST_US > before // _BURST_US):
            self._held = self._held[self._port.write(self._held) or 0 :]
        return self._now

    def read(self) -> bytes:
        data, self._heard = self._heard, b""
        if self._port_poll.poll(0):
            data += self._port.read(256) or b""
        return b"" if "usb-silent" in self._faults else self._damaged(data)

    def write(self, data: bytes) -> int:
        if "usb-silent" in self._faults:
            return 0
        if self._held or "usb-bursts" in self._faults:
            self._held += data
            return len(data)
        now, sent = _monotonic_us(), self._port.write(self._damaged(data)) or 0
        if self._timed:
            self._report({"wrote": now, "converted": self._converted, "end": list(data[-17:])})
        return sent

    def converted(self, now: float, counts: int) -> None:
        self._converted = now
        if self._start is None:
            self._conversions.append((now, counts))

    def pulsed(self, now: float) -> None:
        self._report({"pulse": now})

    def _has_input(self) -> bool:
        return bool(self._heard or self._port_poll.poll(0))

    def _damaged(self, data: bytes) -> bytes:
        if "bit-errors" not in self._faults:
            return data
        return bytes([byte if getrandbits(7) else byte ^ 1 << getrandbits(3) for byte in data])

    def _report(self, report: "dict[str, Any]") -> None:
        self._reports.write(json.dumps(report).encode() + b"\n")

    def _obey(self) -> None:
        """An order is its length in four digits, and JSON."""
        if not (length := self._orders.read(4)):
            raise EOFError
        order, board = json.loads(self._orders.read(int(length))), self.board
        self._allowed = order.get("until", self._allowed)
        self._heard += order.get("say", "").encode()
        self._faults = set(order.get("faults", self._faults))
        board.skin.lead_off = "lead-off" in self._faults
        for name, value in order.get("module", {}).items():
            setattr(board.skin, name, value)
        for fault in order.get("once", ()):
            board.hung |= fault == "firmware-hung"
            board.chip.frozen |= fault == "chip-frozen"
            if fault == "chip-stuck":
                board.chip.next_ready = NEVER
            elif fault == "chip-reset":
                board.chip.reset()


def main(job: "dict[str, Any]") -> None:
    seed(job["first"])  # so that a run can be repeated, noise and all
    cable = Cable(job)
    cable.board = Board(Skin(open(job["feed"], "rb"), job["first"]), cable, job["clock_error"])
    cable.board.wiring.update(job["wiring"])
    os.chdir(job["flash"])
    cable.board.boot()


if __name__ == "__main__":
    try:
        main(json.loads(sys.stdin.readline()))
    except (EOFError, OSError):
        pass  # the cell has closed

"""A cabinet with a stopwatch, on a line of its own."""

import os
import select
import struct
import time
from contextlib import suppress
from pathlib import Path

from edge.errors import UserError
from host_tools.cell.cabinet import with_crc
from host_tools.cell.terminal import Terminal

READ = with_crc(struct.pack(">BBHH", 1, 4, 0x1000, 12)), 29  # a request, and the length of its reply
_WRITE = with_crc(struct.pack(">BBHHB5h", 1, 16, 0x1010, 5, 10, 1, 2, 250, 900, 0)), 8
_START_S = 60.0


class Master:
    def __init__(self, path: Path) -> None:
        self.line = Terminal(path)
        self.registers: tuple[int, ...] = ()

    def await_answer(self) -> None:
        deadline = time.monotonic() + _START_S
        while self._ask(*READ, patience=0.005) is None:
            if time.monotonic() > deadline:
                raise UserError("the service does not answer; see above")

    def poll(self, seconds: float, every: float = 0.1) -> tuple[list[float], int]:
        """Reads the registers and writes the context. Returns each reply's delay, and how many never came."""
        delays, start = list[float | None](), time.monotonic()
        for number in range(round(seconds / every)):
            time.sleep(max(0.0, start + number * every - time.monotonic()))
            delays += [self._ask(*READ), self._ask(*_WRITE)]
        return [delay for delay in delays if delay is not None], delays.count(None)

    def close(self) -> None:
        self.line.close()

    def _ask(self, request: bytes, length: int, patience: float = 0.25) -> float | None:
        port, reply = self.line.far, b""
        with suppress(BlockingIOError):
            os.read(port, 4096)  # a late reply
        start = time.perf_counter()
        with suppress(BlockingIOError):  # nobody has opened it yet
            os.write(port, request)
        while len(reply) < length and select.select([port], [], [], patience)[0]:
            reply += os.read(port, length - len(reply))
        delay = time.perf_counter() - start
        if reply != with_crc(request[:2] + reply[2:-2]):
            return None
        if (request, length) == READ:
            self.registers = struct.unpack(">12h", reply[3:-2])
        return delay

"""The virtual cabinet: a Modbus RTU master that polls as a Fairino's Lua program would.

It shares no code with the Pi's slave, so that neither can hide the other's mistake.
"""

import select
import struct
import threading
from collections.abc import Callable
from pathlib import Path

import serial

from edge.events import PHASES
from host_tools.cell.script import Script

_STATION, _BASE = 1, 0x1000
_MOST = 12  # registers that the cabinet reads at once
_POLL_S = 0.1
_PATIENCE_S = 0.25


def with_crc(frame: bytes) -> bytes:
    crc = 0xFFFF
    for byte in frame:
        crc ^= byte
        for _ in range(8):
            crc = (crc >> 1) ^ (0xA001 * (crc & 1))
    return frame + struct.pack("<H", crc)


class VirtualCabinet:
    def __init__(self, port: Path, script: Script, now: Callable[[], float]) -> None:
        self.answered = 0
        self.missed = 0  # since the first answer
        self.registers: tuple[int, ...] = ()
        self._port = serial.Serial(str(port), 115200, timeout=0)
        self._script, self._now = script, now
        self._asked, self._length, self._reply = b"", 0, b""
        self.due = 0.0  # its next request, or the end of its wait for a reply

    def serve(self, stop: threading.Event) -> None:
        while not stop.is_set():
            select.select([self._port] if self._asked else [], [], [], max(0.0, self.due - self._now()))
            self.turn()

    def turn(self) -> bool:
        """Returns whether it has sent a request."""
        before = self._asked
        self._converse()
        return bool(self._asked) and self._asked != before

    def _converse(self) -> None:
        now = self._now()
        if not self._asked:
            if now >= self.due:
                self._ask(struct.pack(">BBHH", _STATION, 4, _BASE, _MOST), 5 + 2 * _MOST)
            return
        self._reply += self._port.read(self._length - len(self._reply))
        if len(self._reply) < self._length and now < self.due:
            return
        asked, self._asked, self.due = self._asked, b"", now + _POLL_S - now % _POLL_S
        if asked[1] != 4:
            return
        if len(self._reply) < self._length or self._reply != with_crc(asked[:2] + self._reply[2:-2]):
            self.missed += bool(self.answered)
            return
        self.registers = struct.unpack(f">{_MOST}h", self._reply[3:-2])
        self.answered += 1
        self._script.follow(PHASES[self.registers[10]], now)
        self._script.steer(self.registers[5], now)
        moment = self._script.moment(now)
        step = len(moment.blocks)
        context = (
            step,
            2 - step % 2,
            *(round(1000 * metres) for metres in self._script.tool(now)),
            moment.failures,
        )
        self._ask(struct.pack(">BBHHB5h", _STATION, 16, _BASE + 16, 5, 10, *context), 8)

    def close(self) -> None:
        self._port.close()

    def _ask(self, request: bytes, length: int) -> None:
        self._port.reset_input_buffer()
        self._port.write(with_crc(request))
        self._asked, self._length, self._reply, self.due = request, length, b"", self._now() + _PATIENCE_S

"""The virtual cabinet: a Modbus RTU master that polls as a Fairino's Lua program would.

It shares no code with the Pi's slave, so that neither can hide the other's mistake.
"""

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


def with_crc(frame: bytes) -> bytes:
    crc = 0xFFFF
    for byte in frame:
        crc ^= byte
        for _ in range(8):
            crc = (crc >> 1) ^ (0xA001 * (crc & 1))
    return frame + struct.pack("<H", crc)


class VirtualCabinet:
    def __init__(self, port: Path) -> None:
        self._port = serial.Serial(str(port), 115200, timeout=0.25)
        self.answered = 0
        self.missed = 0  # since the first answer
        self.registers: tuple[int, ...] = ()

    def poll(self, script: Script, now: Callable[[], float], stop: threading.Event) -> None:
        while not stop.wait(_POLL_S - now() % _POLL_S):
            if reply := self._ask(struct.pack(">BBHH", _STATION, 4, _BASE, _MOST), 5 + 2 * _MOST):
                self.registers = struct.unpack(f">{_MOST}h", reply[3:-2])
                self.answered += 1
                script.follow(PHASES[self.registers[10]], now())
                moment = script.moment(now())
                step = len(moment.blocks)
                context = (step, 2 - step % 2, -1, -1, moment.failures)
                self._ask(struct.pack(">BBHHB5h", _STATION, 16, _BASE + 16, 5, 10, *context), 8)
            elif self.answered and not stop.is_set():
                self.missed += 1

    def close(self) -> None:
        self._port.close()

    def _ask(self, request: bytes, length: int) -> bytes:
        self._port.reset_input_buffer()
        self._port.write(with_crc(request))
        reply = self._port.read(length)
        return reply if len(reply) == length and reply == with_crc(request[:2] + reply[2:-2]) else b""

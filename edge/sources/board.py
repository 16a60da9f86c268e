"""The MicroPython board: its frames as events."""

import random
from collections.abc import Collection

import numpy as np

from edge.events import Event, Samples, Stream
from edge.link import Now, Status, log
from edge.port import Port
from firmware import wire

# START restarts the chip, so this is the cure for a board that was reset, replugged or is stuck.
_SILENT_S = 0.8
_COMPLAIN_S = 3.0


class BoardProtocol:
    """The Pi's side of the conversation, with no I/O."""

    def __init__(self) -> None:
        self.decoder = wire.Decoder()
        self.fault = ""
        self._token: int | None = None
        self._next: int | None = None  # the counter due next, not wrapped; None until READY

    def start(self) -> bytes:
        """The command to begin afresh. Until its answer, whatever comes is left over from before."""
        self._token, self._next = random.getrandbits(30), None
        return wire.pack(wire.START, self._token)

    def receive(self, data: bytes, t: float) -> list[Event]:
        events: list[Event] = []
        runs: list[tuple[int, list[tuple[int, int, int]]]] = []
        for kind, word, value, extra in self.decoder.feed(data):
            if kind == wire.SAMPLE and self._next is not None:
                gap = (word - self._next) & wire.COUNTER_MASK
                if gap > wire.COUNTER_MASK // 2:
                    continue  # a repeat
                if gap or not runs:
                    runs.append((self._next + gap, []))
                runs[-1][1].append((value >> 8, extra, value & 0xFF))
                self._next += gap + 1
            elif word == self._token and kind in (wire.READY, wire.FAULT):
                self._token = None
                self.fault = _fault(kind, value, extra)
                if not self.fault:
                    self._next = 0
                    events.append(Stream(t, "board", float(extra & 0xFFF), value / 1000 / (2**23 - 1)))
        return events + [Samples(t, "board", counter, np.array(rows, np.int32)) for counter, rows in runs]


class Board:
    def __init__(self, path: str, now: Now) -> None:
        self.protocol = BoardProtocol()
        self._port = Port("board", path, now)
        self._now = now
        self.status = Status("board")
        self._heard = now()
        self._asked = -np.inf
        self._next_report = 1

    def descriptors(self) -> list[int]:
        return self._port.descriptors()

    def poll(self, ready: Collection[int]) -> list[Event]:
        data = self._port.read(ready)
        now = self._now()  # after the read: the clock's fit relies on no arrival being early
        events = self.protocol.receive(data, now) if data else []
        if events:
            self._heard = self._asked = now
            self.status.report("")
        elif now - self._asked > _SILENT_S and self.descriptors():
            self._asked = now
            self._port.write(self.protocol.start())
            if now - self._heard > _COMPLAIN_S:
                self.status.report(self.protocol.fault or "silent; check that it runs cotrust's firmware")
        if data and (dropped := self.protocol.decoder.dropped) >= self._next_report:
            log.warning("board: %d corrupt frames dropped so far; if more follow, change the cable", dropped)
            self._next_report = 10 * dropped
        return events

    def trigger(self) -> None:
        self._port.write(wire.pack(wire.TRIGGER))

    def close(self) -> None:
        self._port.close()


def _fault(kind: int, value: int, extra: int) -> str:
    if kind == wire.READY:
        if extra >> 12 == wire.VERSION:
            return ""
        return f"its firmware is version {extra >> 12}, not {wire.VERSION}; copy this release's to it"
    if extra == wire.WRONG_CHIP:
        return f"the ADS1292R's ID reads {value:#04x}, not 0x73; check its power and SPI wiring"
    return f"the ADS1292R's register {value >> 8:#04x} reads back {value & 0xFF:#04x}; check its MOSI wire"

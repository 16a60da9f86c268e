"""The MicroPython board: its frames as events."""

import random
from collections.abc import Collection

import numpy as np

from edge.events import Event, Samples, Stream
from edge.link import LENT, Now, Patience, Status, log
from edge.port import Port
from firmware import wire

_SILENT_S = 0.6
# After so many STARTs with no answer the port is opened anew, and the silence is worth a word.
_TRIES = 4
# No ring holds more. A counter that leaps further is of a stream whose start we missed.
_LONGEST_GAP = 1 << 24


class BoardProtocol:
    """The Pi's side of the conversation, with no I/O."""

    def __init__(self, test: bool = False) -> None:
        self.decoder = wire.Decoder()
        self.fault = ""
        self.calibrated = False
        self.adrift = True  # samples are coming that belong to no stream that we know
        self._test = test
        self._token = 0
        self._calibration: tuple[int, int] | None = None
        self._next: int | None = None  # the counter due next, not wrapped; None until READY

    def start(self) -> bytes:
        """A board that is serving this START goes on, and keeps its backlog. Any other begins afresh."""
        # A 0x03 is Ctrl-C to a board that is just booting.
        while self.adrift or 3 in wire.pack(wire.START, self._token, self._test):
            self.adrift, self._token, self._next = False, random.getrandbits(30), None
        return wire.pack(wire.START, self._token, self._test)

    def receive(self, data: bytes, t: float) -> list[Event]:
        parts: list[Stream | tuple[int, list[tuple[int, int, int]]]] = []
        for kind, word, value, extra in self.decoder.feed(data):
            if kind == wire.SAMPLE:
                if self._next is None or (gap := (word - self._next) & wire.COUNTER_MASK) > _LONGEST_GAP:
                    self.adrift, self._next = True, None
                    continue
                if gap or not parts or isinstance(run := parts[-1], Stream):
                    parts.append(run := (self._next + gap, []))
                run[1].append((value >> 8, extra, value & 0xFF))
                self._next += gap + 1
            elif word == self._token and kind == wire.CALIBRATION:
                self._calibration, self._next = (value, extra), None
            elif word == self._token and kind in (wire.READY, wire.FAULT):
                self.fault, self._next = _fault(kind, value, extra), None
                if self._calibration and not self.fault:
                    (gain, reading), self._next, self.adrift = self._calibration, 0, False
                    self.calibrated = bool(gain)
                    gsr = reading / wire.GSR_FULL_SCALE, gain / wire.UNIT_GAIN or 1.0
                    parts.append(
                        Stream(t, "board", float(extra & 0xFFF), value / 1000 / (2**23 - 1), "software", *gsr)
                    )
                self._calibration = None
        return [
            part if isinstance(part, Stream) else Samples(t, "board", part[0], np.array(part[1], np.int32))
            for part in parts
        ]


class Board:
    def __init__(self, path: str, now: Now, patient: bool = False, test: bool = False) -> None:
        self.protocol = BoardProtocol(test)
        self.status = Status("board")
        self.streaming = False
        self._port = Port("board", path, now, patient)
        self._now = now
        self._silence = Patience(now)
        self._tries = 0
        self._lent = self._greeted = False
        self._corrupt, self._next_report = 0, 1

    def descriptors(self) -> list[int]:
        return self._port.descriptors()

    def poll(self, ready: Collection[int]) -> list[Event]:
        if self._lent:
            return []
        data, dropped = self._port.read(ready), self.protocol.decoder.dropped
        # The time is taken after the read: the clock's fit relies on no arrival being early.
        events = self.protocol.receive(data, self._now()) if data else []
        if self.streaming:  # a port that is opened in the middle of a frame is no fault of the cable
            self._corrupt += self.protocol.decoder.dropped - dropped
        if events:
            self.streaming, self._tries = True, 0
            self._silence.reset()
            self.status.report("")
        elif self._port.trouble:
            self.streaming, self._greeted, self._tries = False, False, 0
            self.status.report(self._port.trouble)
        elif self.descriptors() and (not self._greeted or self._silence.waited() > _SILENT_S):
            self._ask()
        if self._corrupt >= self._next_report:
            log.warning(
                "board: corrupt frames dropped so far: %d; if more follow, change the cable", self._corrupt
            )
            self._next_report = 10 * self._corrupt
        return events

    def send(self, kind: int, word: int = 0, value: int = 0) -> None:
        self._port.write(wire.pack(kind, word, value))

    def lend(self, lent: bool) -> None:
        """Leave the port to another program, or take it back."""
        self._lent = lent
        self.streaming = self._greeted = False
        self.protocol.adrift = True
        if lent:
            self._port.close()
            self.status.report(LENT)

    def close(self) -> None:
        self._port.close()

    def _ask(self) -> None:
        self.streaming, self._tries = False, self._tries + 1
        self._silence.reset()
        self._greeted = bool(self._tries % (_TRIES + 1))
        if self._greeted:
            self._port.write(self.protocol.start())
        else:
            self.status.report(self.protocol.fault or "silent; plug it in again, or run cotrust flash")
            self._port.close()


def _fault(kind: int, value: int, extra: int) -> str:
    if kind == wire.READY:
        if extra >> 12 == wire.VERSION:
            return ""
        return f"its firmware is version {extra >> 12}, not {wire.VERSION}; run cotrust flash"
    if extra == wire.WRONG_CHIP:
        return f"the ADS1292R's ID reads {value:#04x}, not 0x73; check its power and SPI wiring"
    return f"the ADS1292R's register {value >> 8:#04x} reads back {value & 0xFF:#04x}; check its MOSI wire"

"""The main loop: obeys the Pi's commands, and sends it what the sampler has."""

import select
import sys

import machine
from micropython import const

from firmware import ads1292r, settings, wire
from firmware.sampler import Sampler

# Two samples a write halve the Pi's wake-ups, for 8 ms of delay.
_BATCH = const(2)
_MOST = const(15)  # frames that fit the USB transmit buffer


def serve(sampler: Sampler, watchdog: machine.WDT) -> None:
    """Returns when the Pi sends EXIT."""
    try:
        _Link(sampler).loop(watchdog)
    finally:
        sampler.stop()


class _Link:
    def __init__(self, sampler: Sampler) -> None:
        self._sampler = sampler
        self._running: tuple[int, int] | None = None  # the word and value of the START that it is serving
        self._unsent = b""

    def loop(self, watchdog: machine.WDT) -> None:
        sampler, decoder, incoming = self._sampler, wire.Decoder(), select.poll()
        incoming.register(sys.stdin, select.POLLIN)
        while True:
            watchdog.feed()
            while incoming.poll(0):
                watchdog.feed()
                for kind, word, value, _ in decoder.feed(sys.stdin.buffer.read(1)):
                    if kind == wire.EXIT:
                        return
                    self._obey(kind, word, value)
            broken = self._running and sampler.broken()
            if not self._unsent and sampler.waiting() >= (1 if broken else _BATCH):
                self._unsent = b"".join([sampler.take() for _ in range(min(sampler.waiting(), _MOST))])
            if self._unsent:
                # A Pi that is not reading cuts the write short. The rest goes first next time.
                self._unsent = self._unsent[sys.stdout.buffer.write(self._unsent) or 0 :]
            elif broken and self._running:
                self._start(*self._running)
            else:
                machine.idle()

    def _obey(self, kind: int, word: int, value: int) -> None:
        if kind == wire.START and (word, value) != self._running:
            self._start(word, value)
        elif kind == wire.TRIGGER:
            self._sampler.pulse()
        elif kind == wire.STORE:
            self._sampler.stop()
            self._running, self._unsent = None, b""
            settings.store_gsr(word, value)

    def _start(self, token: int, test: int) -> None:
        self._running, gsr = None, settings.gsr()
        try:
            self._sampler.start(bool(test))
        except ads1292r.ChipError as error:
            fault, answer = error.args
            self._unsent = wire.pack(wire.FAULT, token, answer, fault)
            return
        self._running = token, test
        self._unsent = wire.pack(wire.CALIBRATION, token, gsr["gain"], gsr["open"]) + wire.pack(
            wire.READY, token, ads1292r.FULL_SCALE_UV, wire.VERSION << 12 | ads1292r.RATE
        )

"""The main loop: obeys the Pi's commands, and sends it what the sampler has."""

import select
import sys

import machine
import micropython
from micropython import const

from firmware import ads1292r, wire
from firmware.sampler import Sampler

# Two samples a write halve the Pi's wake-ups, for 8 ms of delay.
_BATCH = const(2)
_MOST = const(15)  # frames that fit the USB transmit buffer


def serve(sampler: Sampler) -> None:
    """Returns when the Pi sends EXIT."""
    micropython.kbd_intr(-1)  # a frame may hold 0x03, which is Ctrl-C
    try:
        _loop(sampler)
    finally:
        sampler.stop()
        micropython.kbd_intr(3)


def _loop(sampler: Sampler) -> None:
    decoder = wire.Decoder()
    incoming = select.poll()
    incoming.register(sys.stdin, select.POLLIN)
    unsent = b""
    while True:
        while incoming.poll(0):
            for kind, word, _, _ in decoder.feed(sys.stdin.buffer.read(1)):
                if kind == wire.START:
                    unsent = _start(sampler, word)
                elif kind == wire.TRIGGER:
                    sampler.pulse()
                elif kind == wire.EXIT:
                    return
        if not unsent and sampler.waiting() >= _BATCH:
            unsent = b"".join([sampler.take() for _ in range(min(sampler.waiting(), _MOST))])
        if unsent:
            # A Pi that is not reading cuts the write short. The rest goes first next time.
            unsent = unsent[sys.stdout.buffer.write(unsent) or 0 :]
        else:
            machine.idle()


def _start(sampler: Sampler, token: int) -> bytes:
    try:
        sampler.start()
    except ads1292r.ChipError as error:
        fault, answer = error.args
        return wire.pack(wire.FAULT, token, answer, fault)
    return wire.pack(wire.READY, token, ads1292r.FULL_SCALE_UV, wire.VERSION << 12 | ads1292r.RATE)

"""Calls the sampler's interrupt with the heap locked, down each of its paths. For MicroPython."""

import json
import sys

import micropython


class Part:
    """Any pin, the bus, the ADC and the clock, none of which allocates."""

    def __init__(self):
        self.now, self.code, self.status, self.noise = (1 << 30) - 20_000, 4095, 0xC0, 0

    def value(self, level):
        pass

    def readinto(self, frame, fill):
        frame[0], frame[6], frame[8] = self.status, 0x80, self.noise

    def read_u16(self):
        return self.code << 4

    def ticks_us(self):
        return self.now

    def ticks_diff(self, later, earlier):
        return (later - earlier + (1 << 29)) % (1 << 30) - (1 << 29)

    def sleep_us(self, _):
        pass

    sleep_ms = sleep_us


sys.modules["time"] = part = Part()
from firmware import ads1292r, sampler, wire  # noqa: E402

sampling = sampler.Sampler(ads1292r.ADS1292R(part, part, part), part, part, part)
sampling._counter = wire.COUNTER_MASK - 1
interrupt = sampling._sample
number = 0
micropython.heap_lock()
for number in range(1600):  # to a full ring, through a wide code and the wraps of counter and clock
    part.now = (part.now + (24_000 if number == 3 else 8000)) % (1 << 30)
    part.noise = number % 2
    part.code = 4095 if number < 5 else 1530 if number < 9 else 1536 if number < 400 else 1542
    part.status = 0 if number > 1580 else 0xC0
    interrupt(part)
micropython.heap_unlock()
frames = wire.Decoder().feed(b"".join([sampling.take() for _ in range(4)]))
print(json.dumps([frames, 4 + sampling.waiting(), sampling.broken()]))

"""Calls the sampler's interrupt with the heap locked, through the counter's wrap. For MicroPython."""

import micropython

from firmware import wire
from firmware.ads1292r import ADS1292R
from firmware.sampler import Sampler


class Part:
    """Any pin, the bus and the ADC, none of which allocates."""

    def value(self, level):
        pass

    def readinto(self, frame, fill):
        frame[0], frame[6] = 0xC0, 0x80

    def read_u16(self):
        return 0xFFFF


part = Part()
sampler = Sampler(ADS1292R(part, part, part), part, part, part)
sampler._counter = wire.COUNTER_MASK
interrupt = sampler._sample
micropython.heap_lock()
interrupt(part)
interrupt(part)
micropython.heap_unlock()
print([list(frame) for frame in wire.Decoder().feed(sampler.take() + sampler.take())])

"""What the electrodes touch: ECG and skin conductance, read from a file or a pipe."""

import struct
from math import isnan
from random import getrandbits

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import BinaryIO

RATE = 1000
# A record is two floats, mV and µS, with NaN where the electrodes are off.
_KEPT = 24
# The RP2040's ADC has four codes, 511 and each 1024 on, that are some nine times too wide (erratum E11).
_WIDE_BY = 8.5


class Skin:
    def __init__(self, feed: "BinaryIO", first: int = 0) -> None:
        """`first` is the number of the feed's first record."""
        self.lead_off = False
        # The Grove module: its reading off the skin, how far off its resistors are, and one in place of skin.
        self.trim, self.gain = 0.5, 1.0
        self.noise = 2.0  # the ADC's, in codes
        self.ohms: float | None = None
        self._feed = feed
        self._read = first
        self._level = 2048.0
        self._kernels: dict[int, list[float]] = {}
        self._mv = [0.0] * _KEPT

    def advance(self, now: float) -> None:
        """Catch up with a time in microseconds. Raises EOFError when the feed ends."""
        if (count := int(now * RATE // 1_000_000) + 1 - self._read) <= 0:
            return
        records = self._feed.read(8 * count)
        if len(records) < 8 * count:
            raise EOFError
        values = list(struct.unpack(f"<{2 * count}f", records))
        self._mv = (self._mv + values[::2])[-_KEPT:]
        self._read += count
        us = self.gain * (1e6 / self.ohms if self.ohms else 0.0 if isnan(values[-1]) else values[-1])
        self._level = 4096 * (100 * self.trim - us) / (100 + 2 * us)

    def ecg(self, now: float, period_ms: int) -> float:
        """Through the converter's sinc³ filter: three moving averages, each one sample period long."""
        self.advance(now)
        if period_ms not in self._kernels:
            width, kernel = max(1, period_ms), [1.0]
            for _ in range(3):
                kernel = [
                    sum(kernel[max(0, at - width) : at]) / width for at in range(1, len(kernel) + width)
                ]
            self._kernels[period_ms] = kernel
        kernel = self._kernels[period_ms]
        return (
            float("nan") if self.lead_off else sum([a * b for a, b in zip(kernel, self._mv[-len(kernel) :])])
        )

    def gsr_code(self) -> int:
        """What the ADC makes of the Grove module's output."""
        noise = getrandbits(16)
        level = self._level + ((noise >> 8) + (noise & 255) - 255) / 104 * self.noise
        # It stands still across a wide code, and makes that up on the way to the next.
        turn, within = divmod(level, 1024)
        within *= 1 + _WIDE_BY / 1024
        level = 1024 * turn + (within if within < 511 else max(511, within - _WIDE_BY))
        return 0 if level < 0 else 4095 if level > 4095 else int(level + 0.5)

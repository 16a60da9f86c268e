"""What the electrodes touch: ECG and skin conductance, read from a file or a pipe."""

import struct
from math import isnan
from random import getrandbits

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import BinaryIO

RATE = 1000
RECORD = "<ff"  # mV and µS; NaN where the electrodes are off
_KEPT = 24
# The RP2040's ADC has four codes that are some nine times too wide (erratum E11).
_WIDE_CODES = (512, 1536, 2560, 3584)
_WIDE_BY = 8.5


class Skin:
    def __init__(self, feed: "BinaryIO") -> None:
        self._feed = feed
        self._read = 0
        self._mv = [0.0] * _KEPT
        self._us = 0.0

    def advance(self, now: float) -> None:
        """Catch up with a time in microseconds. Raises EOFError when the feed ends."""
        while self._read <= now * RATE // 1_000_000:
            record = self._feed.read(8)
            if len(record) < 8:
                raise EOFError
            mv, self._us = struct.unpack(RECORD, record)
            self._mv.pop(0)
            self._mv.append(mv)
            self._read += 1

    def ecg(self, now: float, period_ms: int) -> float:
        """Through the converter's sinc³ filter: three moving averages, each one sample period long."""
        self.advance(now)
        width = max(1, period_ms)
        values = self._mv[2 - 3 * width :]
        for _ in range(3):
            values = [sum(values[at : at + width]) / width for at in range(len(values) - width + 1)]
        return values[0]

    def gsr_code(self) -> int:
        """What the ADC makes of a Grove GSR module that is trimmed to half scale."""
        us = 0.0 if isnan(self._us) else self._us
        level = 4096 * (50 - us) / (100 + 2 * us) + (getrandbits(8) + getrandbits(8) - 255) / 100
        for code in _WIDE_CODES:
            if abs(level - code) < _WIDE_BY / 2:
                return code
        return max(0, min(4095, round(level)))

"""Skin conductance from the RP2040's ADC, oversampled, and steady across its four wide codes.

Codes 512, 1536, 2560 and 3584 are each some nine codes wide (erratum E11). A level that drifts across
one would stand still and then step by as much as a real skin response.
"""

from micropython import const

TYPE_CHECKING = False
if TYPE_CHECKING:
    from machine import ADC

_READINGS = const(16)
# What crosses within this many samples is no drift, and keeps its step.
_QUICK = const(125)
# A step that was held back is given up by a sixteenth of a code in so many samples: 0.004 µS a second.
_SLOW = const(32)


class Gsr:
    def __init__(self, adc: "ADC") -> None:
        self.held = 0  # for how many samples
        self._adc = adc
        self._level = -1
        self._owed = self._wait = 0

    def read(self) -> int:
        """The sum of sixteen 12-bit readings. Safe in an interrupt."""
        total, wide = 0, False
        for _ in range(_READINGS):
            code = self._adc.read_u16() >> 4
            total += code
            wide = wide or code & 1023 == 512
        if wide and self._level >= 0 and abs(total - self._level) < 32 * _READINGS:
            self.held = min(self.held + 1, _QUICK)
            return self._level
        if self.held == _QUICK and abs(total - self._level) < 32 * _READINGS:
            self._owed = total - self._level
        self.held = 0
        self._wait = (self._wait + 1) % _SLOW
        if self._owed and not self._wait:
            self._owed -= 1 if self._owed > 0 else -1
        self._level = max(0, min(total - self._owed, 0xFFFF))
        return self._level

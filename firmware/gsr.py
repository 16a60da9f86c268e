"""Skin conductance from the Pico's ADC, oversampled.

On an RP2040, the codes at 512, 1536, 2560 and 3584 are each some nine codes wide (erratum E11). A level
that drifts across one stands still, and then goes on. Adding the lost codes back would make a step the
size of a skin response, so such readings are only flagged.
"""

from micropython import const

TYPE_CHECKING = False
if TYPE_CHECKING:
    from machine import ADC

_READINGS = const(16)
_APART = const(1024 * 16)
# Sources differ by one on which code it is.
_NEAR = const(2 * 16)


def read(adc: "ADC") -> int:
    """The sum of sixteen 12-bit readings. Safe in an interrupt."""
    total = 0
    for _ in range(_READINGS):
        total += adc.read_u16() >> 4
    return total


def at_wide_code(level: int) -> bool:
    return abs(level % _APART - _APART // 2) <= _NEAR

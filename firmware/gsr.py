"""Skin conductance from the RP2040's ADC: oversampled, and smooth across its four wide codes.

Codes 512, 1536, 2560 and 3584 are each some nine codes wide (erratum E11). A level that drifts across
one can stand still and then step by as much as a real skin response. So around each, changes count for a
third, and what that takes away is spread thinly over the codes on either side.
"""

from micropython import const

TYPE_CHECKING = False
if TYPE_CHECKING:
    from machine import ADC

_READINGS = const(16)
_APART = const(1024 * 16)
_NEAR = const(6 * 16)
_FAR = const(128 * 16)


def read(adc: "ADC") -> int:
    """The sum of sixteen 12-bit readings. Safe in an interrupt."""
    total = 0
    for _ in range(_READINGS):
        total += adc.read_u16() >> 4
    off = total % _APART - _APART // 2
    pull = 2 * min(abs(off), max(0, _NEAR * (_FAR - abs(off)) // (_FAR - _NEAR))) // 3
    return total - pull if off > 0 else total + pull


def at_wide_code(level: int) -> bool:
    return abs(level % _APART - _APART // 2) <= _NEAR // 3

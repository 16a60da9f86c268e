"""The TI ADS1292R: one ECG lead on channel 2 at 125 samples a second, with lead-off detection."""

from time import sleep_ms, sleep_us

from micropython import const

from firmware import wire

TYPE_CHECKING = False
if TYPE_CHECKING:
    from machine import SPI, Pin

RATE = const(125)
FULL_SCALE_UV = const(403_333)  # the 2.42 V reference over a gain of 6
RAIL = const(0x7FFFFF)
FRAME_SIZE = const(9)  # status, channel 1, channel 2

_START = const(0x08)
_RDATAC = const(0x10)
_SDATAC = const(0x11)
_RREG = const(0x20)
_WREG = const(0x40)

_ID = const(0x00)
# Each with what it needs in place of the set-up below. The second has no respiration, and wants RESP_FREQ.
_IDS: "dict[int, dict[int, int]]" = {0x73: {}, 0x53: {0x0A: 0x07}}

# Address, value, and the bits that read back as written.
_SETUP = (
    (0x01, 0x00, 0xFF),  # CONFIG1: continuous, 125 SPS
    (0x02, 0xE0, 0xFF),  # CONFIG2: lead-off comparators and 2.42 V reference on
    (0x03, 0x10, 0xFF),  # LOFF: 95% threshold, 6 nA, DC
    (0x04, 0x81, 0xFF),  # CH1SET: powered down, inputs shorted
    (0x05, 0x00, 0xFF),  # CH2SET: electrodes, gain 6
    (0x06, 0x2C, 0xFF),  # RLD_SENS: right-leg drive on, from channel 2
    (0x07, 0x0C, 0xFF),  # LOFF_SENS: both of channel 2's leads
    (0x08, 0x00, 0xE0),  # LOFF_STAT: 512 kHz clock; the low bits are live
    (0x09, 0x02, 0xFF),  # RESP1: respiration off
    (0x0A, 0x03, 0xFF),  # RESP2: internal right-leg reference
    (0x0B, 0x0C, 0xFC),  # GPIO: inputs; the low bits are live
)
# In place of those: the chip's own square wave of 1 Hz and ±1 mV, on channel 2.
_TEST = {0x02: 0xA3, 0x05: 0x05}


class ChipError(Exception):
    """Its arguments are a fault from `wire`, and what the chip answered."""


class ADS1292R:
    def __init__(self, spi: "SPI", select: "Pin", reset: "Pin") -> None:
        """`spi` is in mode 1 at no more than 1 MHz. Both pins are outputs, already high for a second."""
        self._spi = spi
        self._select = select
        self._reset = reset

    def start(self, test: bool) -> None:
        """Reset, set up, check and begin converting."""
        self._reset.value(0)
        sleep_us(20)
        self._reset.value(1)
        sleep_us(100)
        self._send(_SDATAC)  # it wakes streaming, and deaf to all else

        found = self._register(_ID)
        if found not in _IDS:
            raise ChipError(wire.WRONG_CHIP, found)
        own = _IDS[found]
        for address, usual, mask in _SETUP:
            value = _TEST[address] if test and address in _TEST else own.get(address, usual)
            self._send(_WREG | address, 0, value)
            found = self._register(address)
            if found & mask != value:
                raise ChipError(wire.WRITE_FAILED, address << 8 | found)

        sleep_ms(100)  # for the reference to settle
        self._send(_START)
        self._send(_RDATAC)

    def read(self, frame: bytearray) -> int:
        """Fill `frame` and return its flags, as `wire` has them. Safe in an interrupt."""
        self._select.value(0)
        self._spi.readinto(frame, 0)
        self._deselect()
        status = frame[0]
        if status & 0xF0 != 0xC0:
            return wire.BAD_STATUS
        return (wire.LEAD_P_OFF if status & 0x02 else 0) | (wire.LEAD_N_OFF if status & 0x04 else 0)

    def _register(self, address: int) -> int:
        return self._send(_RREG | address, 0, 0)[2]

    def _send(self, *command: int) -> bytearray:
        reply = bytearray(len(command))
        self._select.value(0)
        self._spi.write_readinto(bytes(command), reply)
        self._deselect()
        return reply

    def _deselect(self) -> None:
        sleep_us(10)  # four of the chip's clock cycles, to decode the last byte
        self._select.value(1)

"""An ADS1292R at the level of its pins and registers, written from the datasheet's facts.

It is as strict as the chip: what breaks a timing or a mode is ignored, without complaint.
Not modelled: respiration, single shots, offset calibration and standby.
"""

from math import isnan
from random import getrandbits

TYPE_CHECKING = False
if TYPE_CHECKING:
    from host_tools.cell.pico.skin import Skin

_RESET_VALUES = b"\x73\x02\x80\x10\x00\x00\x00\x00\x00\x00\x02\x0c"
_WRITABLE = b"\x00\x87\xfb\xed\xff\xff\xff\x3f\x40\xff\x87\x0f"
_GAINS = (6, 1, 2, 3, 4, 8, 12, 0)
_CONFIG1, _CONFIG2, _CH1SET, _LOFF_SENS = 1, 2, 4, 7
_RAIL = 0x7FFFFF
NEVER = 1e18


class Chip:
    """Times are in microseconds."""

    def __init__(self, skin: "Skin", clock_error: float) -> None:
        self.next_ready = NEVER
        self._skin = skin
        self._speed = 1 + clock_error
        self._low_since = 0.0
        self._awake_at = NEVER
        self._selected = False
        self._heard: list[int] = []
        self._last_byte = 0.0
        self.reset()

    def reset(self) -> None:
        self.registers = bytearray(_RESET_VALUES)
        self.frozen = False  # a fault: it goes on offering its last frame
        self.counts = 0
        self.next_ready = NEVER
        self._streaming = True  # RDATAC
        self._reference_at = NEVER
        self._frame = bytes(9)

    def reset_pin(self, level: int, now: float) -> None:
        if not level:
            self._low_since = now
            return
        held = now - self._low_since
        if self._awake_at == NEVER or held > 4000:  # from power-down
            self.reset()
            self._awake_at = now + 32_000
        elif held >= 7.8:
            self.reset()
            self._awake_at = max(self._awake_at, now + 35)

    def select_pin(self, level: int, now: float) -> None:
        if level and self._heard and now - self._last_byte >= 7.8:
            self._obey(self._heard, now)
        self._selected = not level
        self._heard = []

    def exchange(self, byte: int, now: float, baudrate: int) -> int:
        """One byte each way, ending at `now`."""
        if not self._selected or now < self._awake_at:
            return 0
        heard, at = self._heard, len(self._heard)
        # Commands are decoded on the chip's own clock, and a fast bus outruns it.
        heard.append(byte if baudrate <= 1_024_000 else 0)
        self._last_byte = now
        if self._streaming:
            return self._frame[at] if at < 9 else 0
        if heard[0] == 0x12 and 0 < at <= 9:  # RDATA
            return self._frame[at - 1]
        if heard[0] & 0xE0 == 0x20 and at >= 2 and at - 2 <= heard[1]:
            address = (heard[0] & 0x1F) + at - 2
            return self.registers[address] if address < 12 else 0
        return 0

    def stream(self, count: int, now: float) -> bytes:
        """As `exchange` would give for that many zeros, while it is streaming."""
        return (self._frame if self._selected and self._streaming and now >= self._awake_at else bytes(9))[
            :count
        ]

    def _obey(self, command: list[int], now: float) -> None:
        opcode = command[0]
        if opcode == 0x11:
            self._streaming = False
        elif self._streaming:
            return
        elif opcode == 0x10:
            self._streaming = True
        elif opcode == 0x06:
            self.reset()
            self._awake_at = now + 70
        elif opcode == 0x08:
            self.next_ready = now + 4 * self._period()
        elif opcode == 0x0A:
            self.next_ready = NEVER
        elif opcode & 0xE0 == 0x40 and len(command) > 2:
            for address, value in enumerate(command[2 : 3 + command[1]], opcode & 0x1F):
                if address < 12:
                    free = _WRITABLE[address]
                    self.registers[address] = self.registers[address] & ~free | value & free
            powered = self.registers[_CONFIG2] & 0x20
            self._reference_at = min(self._reference_at, now + 100_000) if powered else NEVER

    def convert(self) -> None:
        """Finish the conversion that is due. An unread frame is overwritten."""
        now = self.next_ready
        self.next_ready += self._period()
        if self.frozen:
            return
        mv = self._skin.ecg(now, 8 >> (self.registers[_CONFIG1] & 7))
        sensed = self.registers[_LOFF_SENS] & 0x0C if self.registers[_CONFIG2] & 0x40 else 0
        status = 0xC00000 | (sensed << 15 if isnan(mv) else 0)
        self.counts = self._counts(1, mv, now)
        words = (status, self._counts(0, 0.0, now), self.counts)
        self._frame = b"".join([(word & 0xFFFFFF).to_bytes(3, "big") for word in words])

    def _counts(self, channel: int, mv: float, now: float) -> int:
        setting, config = self.registers[_CH1SET + channel], self.registers[_CONFIG2]
        reference_mv = 4033 if config & 0x10 else 2420
        if setting & 0x0F == 5 and config & 0x02:
            mv = reference_mv / 2400 * (-1 if config & 1 and now % 1e6 >= 5e5 else 1)
        elif setting & 0x8F:  # powered down, or switched away from the electrodes
            return 0
        if isnan(mv) or now < self._reference_at:
            return _RAIL
        noise = getrandbits(7) - 64  # ±3 µV: its own and the electrodes'
        return max(
            -_RAIL - 1, min(_RAIL, round(mv * _GAINS[setting >> 4 & 7] / reference_mv * _RAIL) + noise)
        )

    def _period(self) -> float:
        return 8000 / (1 << (self.registers[_CONFIG1] & 7)) / self._speed

"""Samples ECG and GSR together at each data-ready interrupt, into a ring for the main loop."""

from array import array
from time import ticks_diff, ticks_us

from micropython import const

from firmware import gsr, wire
from firmware.ads1292r import ADS1292R, FRAME_SIZE, RAIL

TYPE_CHECKING = False
if TYPE_CHECKING:
    from machine import ADC, Pin

_SLOTS = const(1501)  # 12 s, and the one that stays empty
_PERIOD_US = const(8000)
# A chip that was reset converts at four times the rate, or not at all.
_SOONEST_US = const(6000)
_LATEST_US = const(100_000)
# A converter's noise never lets it say the same so many times more.
_REPEATS = const(3)
_MOST_BAD = const(12)


class Sampler:
    """Only the interrupt moves `_head` and only the main loop moves `_tail`, so there is no lock."""

    def __init__(self, chip: ADS1292R, ready: "Pin", adc: "ADC", trigger: "Pin") -> None:
        self._chip = chip
        self._ready = ready
        self._adc = adc
        self._trigger = trigger
        self._frame = bytearray(FRAME_SIZE)
        self._counters = array("i", bytes(4 * _SLOTS))
        self._ecg = array("i", bytes(4 * _SLOTS))
        self._skin = array("H", bytes(2 * _SLOTS))
        self._flags = bytearray(_SLOTS)
        self._head = self._tail = self._counter = self._mode = self._previous = self._repeats = self._bad = 0
        self._pulse = self._begun = self._broken = False
        self._last = ticks_us()

    def start(self, test: bool) -> None:
        """Begin afresh, from sample 0."""
        self.stop()
        self._chip.start(test)
        self._mode, self._last = wire.TEST if test else 0, ticks_us()
        self._ready.irq(self._sample, self._ready.IRQ_FALLING, hard=True)

    def stop(self) -> None:
        self._ready.irq(None)
        self._trigger.value(0)
        self._head = self._tail = self._counter = self._repeats = self._bad = 0
        self._pulse = self._begun = self._broken = False

    def pulse(self) -> None:
        """Raise the trigger pin at the next sample, for one sample's time."""
        self._pulse = True

    def broken(self) -> bool:
        """Whether the chip has stopped, been reset or begun to talk nonsense. No more is sampled then."""
        last = self._last  # before the clock is read, since the interrupt may come between
        if ticks_diff(ticks_us(), last) > _LATEST_US:
            self._broken = True
        return self._broken

    def waiting(self) -> int:
        return (self._head - self._tail) % _SLOTS

    def take(self) -> bytes:
        """The oldest waiting sample, as a frame."""
        at = self._tail
        frame = wire.pack(
            wire.SAMPLE, self._counters[at], self._ecg[at] << 8 | self._flags[at], self._skin[at]
        )
        self._tail = (at + 1) % _SLOTS
        return frame

    def _sample(self, _: "Pin") -> None:
        # A hard interrupt: nothing here may allocate, so every number stays within 31 bits.
        now = ticks_us()
        elapsed = ticks_diff(now, self._last)
        self._last = now
        if self._broken or (self._begun and not _SOONEST_US <= elapsed <= _LATEST_US):
            self._broken = True
            self._trigger.value(0)
            return
        if self._begun:  # the chip has no counter, so an interrupt that was missed shows only in the time
            periods = (elapsed + _PERIOD_US // 2) // _PERIOD_US
            room = wire.COUNTER_MASK - self._counter
            self._counter = self._counter + periods if periods <= room else periods - room - 1
        self._begun = True

        pulse = self._pulse
        self._pulse = False
        self._trigger.value(pulse)
        frame = self._frame
        flags = self._chip.read(frame) | self._mode | (wire.MARK if pulse else 0)
        ecg = ((frame[6] << 16 | frame[7] << 8 | frame[8]) ^ 0x800000) - 0x800000
        self._repeats = self._repeats + 1 if ecg == self._previous and abs(ecg) < RAIL else 0
        self._previous = ecg
        if self._repeats >= _REPEATS:
            flags |= wire.BAD_STATUS
        self._bad = self._bad + 1 if flags & wire.BAD_STATUS else 0
        self._broken = self._bad >= _MOST_BAD
        skin = gsr.read(self._adc)

        at = self._head
        after = (at + 1) % _SLOTS
        if after != self._tail:  # when full the sample is lost, and the counter shows the gap
            self._counters[at] = self._counter
            self._ecg[at] = ecg
            self._skin[at] = skin
            self._flags[at] = flags | (wire.WIDE_CODE if gsr.at_wide_code(skin) else 0)
            self._head = after

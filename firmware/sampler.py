"""Samples ECG and GSR together at each data-ready interrupt, into a ring for the main loop."""

from array import array

from micropython import const

from firmware import wire
from firmware.ads1292r import ADS1292R, FRAME_SIZE

TYPE_CHECKING = False
if TYPE_CHECKING:
    from machine import ADC, Pin

_SLOTS = const(1501)  # 12 s, and the one that stays empty
_GSR_READINGS = const(16)


class Sampler:
    """Only the interrupt moves `_head` and only the main loop moves `_tail`, so there is no lock."""

    def __init__(self, chip: ADS1292R, ready: "Pin", gsr: "ADC", trigger: "Pin") -> None:
        self._chip = chip
        self._ready = ready
        self._adc = gsr
        self._trigger = trigger
        self._frame = bytearray(FRAME_SIZE)
        self._counters = array("i", bytes(4 * _SLOTS))
        self._ecg = array("i", bytes(4 * _SLOTS))
        self._gsr = array("H", bytes(2 * _SLOTS))
        self._flags = bytearray(_SLOTS)
        self._head = self._tail = self._counter = 0
        self._pulse = False

    def start(self) -> None:
        """Begin afresh, from sample 0."""
        self.stop()
        self._chip.start()
        self._ready.irq(self._sample, self._ready.IRQ_FALLING, hard=True)

    def stop(self) -> None:
        self._ready.irq(None)
        self._trigger.value(0)
        self._head = self._tail = self._counter = 0
        self._pulse = False

    def pulse(self) -> None:
        """Raise the trigger pin at the next sample, for one sample's time."""
        self._pulse = True

    def waiting(self) -> int:
        return (self._head - self._tail) % _SLOTS

    def take(self) -> bytes:
        """The oldest waiting sample, as a frame."""
        at = self._tail
        frame = wire.pack(
            wire.SAMPLE, self._counters[at], self._ecg[at] << 8 | self._flags[at], self._gsr[at]
        )
        self._tail = (at + 1) % _SLOTS
        return frame

    def _sample(self, _: "Pin") -> None:
        # A hard interrupt: nothing here may allocate, so every number stays within 31 bits.
        pulse = self._pulse
        self._pulse = False
        self._trigger.value(pulse)
        frame = self._frame
        flags = self._chip.read(frame) | (wire.MARK if pulse else 0)
        gsr = 0
        for _reading in range(_GSR_READINGS):
            gsr += self._adc.read_u16() >> 4

        at = self._head
        after = (at + 1) % _SLOTS
        if after != self._tail:  # when full the sample is lost, and the counter shows the gap
            self._counters[at] = self._counter
            self._ecg[at] = ((frame[6] << 16 | frame[7] << 8 | frame[8]) ^ 0x800000) - 0x800000
            self._gsr[at] = gsr
            self._flags[at] = flags
            self._head = after
        self._counter = 0 if self._counter == wire.COUNTER_MASK else self._counter + 1

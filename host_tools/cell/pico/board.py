"""A Pico as its firmware sees it: `machine`, `time` and USB, wired to the virtual sensors.

Time passes only while the firmware sleeps, idles or waits on a bus, and interrupts fire then.
"""

import sys

from host_tools.cell.pico.chip import Chip

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

    from host_tools.cell.pico.skin import Skin
    from host_tools.cell.pico.usb import Cable

# The reference wiring, from docs/hardware.md.
_SPI_PINS = (18, 19, 16)
_SELECT, _READY, _RESET, _GSR, _TRIGGER = 17, 20, 21, 26, 15
_USB_STALL = 500_000


class Module:
    def __init__(self, **members: "Any") -> None:
        for name, member in members.items():
            setattr(self, name, member)


class Board:
    """Times are in microseconds."""

    def __init__(self, skin: "Skin", cable: "Cable", clock_error: float) -> None:
        self.chip = Chip(skin, clock_error)
        self.pulses: list[float] = []  # when the trigger pin rose
        self.now = cable.wait(0)
        self.skin = skin
        self._cable = cable
        self._levels: dict[int, int] = {}
        self._on_ready: tuple[Callable[[Any], None], Any] | None = None
        self._interrupted = False
        self._received = b""
        self._break_key = 3

    def boot(self) -> None:
        """Run the real firmware, from its main.py, until it ends."""
        usb = Module(buffer=Module(read=self._read, write=self._write))
        poll = Module(register=lambda stream, events: None, poll=self._poll)
        fakes = {
            "machine": Module(
                Pin=self._class(Pin), SPI=self._class(SPI), ADC=self._class(ADC), idle=self._idle
            ),
            "micropython": Module(const=int, kbd_intr=self._set_break_key, alloc_emergency_exception_buf=int),
            "select": Module(poll=lambda: poll, POLLIN=1),
            "sys": Module(stdin=usb, stdout=usb),
            "time": Module(sleep_us=self.sleep, sleep_ms=lambda ms: self.sleep(1000 * ms)),
        }
        modules: dict[str, Any] = sys.modules
        modules.update(fakes)
        __import__("firmware.main")

    def _class(self, base: type) -> type:
        return type(base.__name__, (base,), {"board": self})

    def sleep(self, duration: float) -> None:
        until = self.now + duration
        if duration >= 1000:
            while self._cable.wait(until) < until:
                self._receive()
        self._pass(until)

    def _idle(self) -> None:
        self._pass(self._cable.wait(min(self.chip.next_ready, self.now + 20_000)))
        self.skin.advance(self.now)

    def _pass(self, until: float) -> None:
        while self.chip.next_ready <= until and not self._interrupted:
            self.now = max(self.now, self.chip.next_ready)
            self.chip.convert()
            if self._on_ready:
                self._interrupted = True
                self._on_ready[0](self._on_ready[1])
                self._interrupted = False
        self.now = max(self.now, until)

    def drive(self, number: int, level: int) -> None:
        if self._levels.get(number, 0) != level:
            self._levels[number] = level
            if number == _SELECT:
                self.chip.select_pin(level, self.now)
            elif number == _RESET:
                self.chip.reset_pin(level, self.now)
            elif number == _TRIGGER and level:
                self.pulses.append(self.now)

    def listen(self, pin: "Pin", handler: "Callable[[Any], None] | None", edge: int) -> None:
        if pin.number == _READY:
            self._on_ready = (handler, pin) if handler and edge == Pin.IRQ_FALLING else None

    def _set_break_key(self, key: int) -> None:
        self._break_key = key

    def _receive(self) -> None:
        data = self._cable.read()
        if self._break_key >= 0 and bytes([self._break_key]) in data:
            self._received = b""
            raise KeyboardInterrupt
        self._received += data

    def _poll(self, timeout_ms: int) -> bool:
        self._receive()
        return bool(self._received)

    def _read(self, count: int) -> bytes:
        while len(self._received) < count:
            self._idle()
            self._receive()
        data, self._received = self._received[:count], self._received[count:]
        return data

    def _write(self, data: bytes) -> int:
        """Like the real one, this gives up after half a second without progress."""
        sent = self._cable.write(data)
        stalled = self.now
        while sent < len(data) and self.now - stalled < _USB_STALL:
            self.sleep(10_000)
            more = self._cable.write(data[sent:])
            if more:
                sent, stalled = sent + more, self.now
        return sent


class Pin:
    IN, OUT, IRQ_FALLING, IRQ_RISING = 0, 1, 4, 8
    board: Board

    def __init__(self, number: int, mode: int = IN, value: int = 0) -> None:
        self.number = number
        self._mode = mode
        self.value(value)

    def value(self, level: int) -> None:
        if self._mode == Pin.OUT:
            self.board.drive(self.number, 1 if level else 0)

    def irq(self, handler: "Callable[[Any], None] | None", trigger: int = 12, hard: bool = False) -> None:
        self.board.listen(self, handler, trigger)


class SPI:
    board: Board

    def __init__(
        self, bus: int, baudrate: int, sck: Pin, mosi: Pin, miso: Pin, polarity: int = 0, phase: int = 0
    ) -> None:
        self._wired = bus == 0 and (sck.number, mosi.number, miso.number) == _SPI_PINS
        self._baudrate = baudrate
        # On the wrong clock edge, every bit is taken one place late.
        self._slip = 0 if (polarity, phase) == (0, 1) else 1

    def write_readinto(self, out: bytes, into: bytearray) -> None:
        board = self.board
        for at, byte in enumerate(out):
            board.sleep(8e6 / self._baudrate)
            answer = board.chip.exchange(byte >> self._slip, board.now, self._baudrate) if self._wired else 0
            into[at] = answer >> self._slip

    def readinto(self, into: bytearray, fill: int = 0) -> None:
        self.write_readinto(bytes([fill]) * len(into), into)


class ADC:
    board: Board

    def __init__(self, pin: Pin) -> None:
        self._wired = pin.number == _GSR

    def read_u16(self) -> int:
        code = self.board.skin.gsr_code() if self._wired else 0
        return code << 4 | code >> 8

"""A Pico as its firmware sees it: `machine`, `time` and USB, wired to the virtual sensors.

Time passes only while the firmware sleeps, idles or waits on a bus, and interrupts fire then.
"""

import sys

from host_tools.cell.pico.chip import NEVER, Chip
from host_tools.cell.pico.repl import Repl

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

    from host_tools.cell.pico.skin import Skin
    from host_tools.cell.pico.usb import Cable

# The reference wiring, from docs/hardware.md.
WIRING = {"miso": 16, "cs": 17, "sck": 18, "mosi": 19, "drdy": 20, "reset": 21, "gsr": 26, "trigger": 15}
# How the board's program ends, as its exit code.
RESET, BOOTLOADER = 3, 4
_USB_STALL = 500_000
_TICKS = 1 << 30
_WRAP_AFTER = 2_500_000  # so soon that every run meets it


class Module:
    def __init__(self, **members: "Any") -> None:
        for name, member in members.items():
            setattr(self, name, member)


class Board:
    """Times are in microseconds."""

    def __init__(self, skin: "Skin", cable: "Cable", clock_error: float) -> None:
        self.chip = Chip(skin, clock_error)
        self.wiring = dict(WIRING)
        self.now = self._booted = cable.wait(0)
        self.skin = skin
        self.bark_at = NEVER  # the watchdog
        # Faults: the main loop is stuck, and interrupts are off until some time.
        self.hung = False
        self.deaf_until = 0.0
        self._cable = cable
        self._levels: dict[int, int] = {}
        self._on_ready: tuple[Callable[[Any], None], Any] | None = None
        self._interrupted = False
        self._received = b""
        self._break_key = 3

    def boot(self) -> None:
        """Run main.py of the current folder, which is the board's flash, and then the REPL. Never returns."""
        usb = Module(buffer=Module(read=self._read, write=self._write))
        poll = Module(register=lambda stream, events: None, poll=self._poll)
        parts = {part.__name__: self._class(part) for part in (Pin, SPI, ADC, WDT)}
        fakes = {
            "machine": Module(
                idle=self._idle,
                reset=lambda: sys.exit(RESET),
                bootloader=lambda: sys.exit(BOOTLOADER),
                **parts,
            ),
            "micropython": Module(const=int, kbd_intr=self._set_break_key, alloc_emergency_exception_buf=int),
            "select": Module(poll=lambda: poll, POLLIN=1),
            "sys": Module(stdin=usb, stdout=usb, implementation=sys.implementation),
            "time": Module(
                sleep_us=self.sleep,
                sleep_ms=lambda ms: self.sleep(1000 * ms),
                ticks_us=lambda: int(self.now - self._booted - _WRAP_AFTER) % _TICKS,
                ticks_diff=lambda later, earlier: (later - earlier + _TICKS // 2) % _TICKS - _TICKS // 2,
            ),
        }
        modules: dict[str, Any] = sys.modules
        modules.update(fakes)
        sys.path.insert(0, "")
        Repl(self._read, self._write).run()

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
        while self.hung:
            self.sleep(20_000)

    def _pass(self, until: float) -> None:
        while self.chip.next_ready <= until and not self._interrupted:
            self.now = max(self.now, self.chip.next_ready)
            self.chip.convert()
            self._cable.converted(self.now, self.chip.counts)
            if self._on_ready and self.now >= self.deaf_until:
                self._interrupted = True
                self._on_ready[0](self._on_ready[1])
                self._interrupted = False
        self.now = max(self.now, until)
        if self.now > self.bark_at:
            sys.exit(RESET)

    def drive(self, number: int, level: int) -> None:
        if self._levels.get(number, 0) != level:
            self._levels[number] = level
            if number == self.wiring["cs"]:
                self.chip.select_pin(level, self.now)
            elif number == self.wiring["reset"]:
                self.chip.reset_pin(level, self.now)
            elif number == self.wiring["trigger"] and level:
                self._cable.pulsed(self.now)

    def listen(self, pin: "Pin", handler: "Callable[[Any], None] | None", edge: int) -> None:
        if pin.number == self.wiring["drdy"]:
            self._on_ready = (handler, pin) if handler and edge == Pin.IRQ_FALLING else None

    def _set_break_key(self, key: int) -> None:
        self._break_key = key

    def _receive(self) -> None:
        data = self._cable.read()
        if self._break_key >= 0 and bytes([self._break_key]) in data:
            self._received = data.split(bytes([self._break_key]))[-1]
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
        """Like the real one, it gives up after half a second without progress, or 1.5 s if it made some."""
        sent = self._cable.write(data)
        stalled = self.now
        while sent < len(data) and self.now - stalled < _USB_STALL * (3 if sent else 1):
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
        pins = {"sck": sck.number, "mosi": mosi.number, "miso": miso.number}
        if [pin % 4 for pin in (pins["miso"], pins["sck"], pins["mosi"])] != [0, 2, 3] or any(
            pin // 8 % 2 != bus for pin in pins.values()
        ):
            raise ValueError("bad SPI pin")
        self._wired = all(self.board.wiring[name] == pin for name, pin in pins.items())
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
        if fill or self._slip or not self._wired:
            self.write_readinto(bytes([fill]) * len(into), into)
        else:  # the same, in far less time
            self.board.sleep(len(into) * 8e6 / self._baudrate)
            into[:] = self.board.chip.stream(len(into), self.board.now)


class WDT:
    board: Board

    def __init__(self, timeout: int = 5000) -> None:
        if timeout > 8388:
            raise ValueError("timeout exceeds 8388")
        self._timeout = 1000 * timeout
        self.feed()

    def feed(self) -> None:
        self.board.bark_at = self.board.now + self._timeout


class ADC:
    board: Board

    def __init__(self, pin: Pin) -> None:
        self._wired = pin.number == self.board.wiring["gsr"]

    def read_u16(self) -> int:
        code = self.board.skin.gsr_code() if self._wired else 0
        return code << 4 | code >> 8

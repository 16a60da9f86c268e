"""A virtual Pico on the cell's USB: its power, its flash, its boot loader and what its electrodes touch.

The real firmware runs on it, in a process of its own that ends at every reset.
"""

import json
import os
import select
import shutil
import struct
import subprocess
import sys
import tempfile
import threading
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

import firmware
from edge.errors import UserError
from firmware import wire
from host_tools.cell.pico import skin
from host_tools.cell.pico.board import BOOTLOADER, RESET
from host_tools.cell.plan import Plan
from host_tools.cell.script import Script
from host_tools.cell.sent import Sent
from host_tools.cell.terminal import Terminal

CLOCK_ERROR = 0.01
BY_ID = "serial/by-id/usb-MicroPython_Board_in_FS_mode_e66038b7-if00"
DRIVE = "RPI-RP2"
_PIECE = 500  # records; a pipe takes this many whole or not at all
_ENUMERATION_S = 0.3
_RP2040 = 0xE48BFF56


class VirtualBoard:
    def __init__(
        self, folder: Path, script: Script, plan: Plan, now: Callable[[], float], start: float | None
    ) -> None:
        """`start` is the cell's time zero on the monotonic clock. With None, time passes only in `turn`."""
        self.on_pulse: Callable[[float], None] = lambda _: None
        self.conversions: list[tuple[float, int]] = []  # time in µs and counts, where time is stepped
        self.on_sent: Callable[[Sent], None] = lambda _: None
        self.number = 0  # as in ttyACM0
        self.wiring: dict[str, int] = {}  # where it is not the reference's
        self.flash = Path(tempfile.mkdtemp(prefix="cotrust-pico-"))
        self._folder, self._script, self._now, self._start = folder, script, now, start
        self._program = (
            os.path.abspath(shutil.which(plan.micropython) or plan.micropython) if plan.micropython else ""
        )
        self._timed = plan.timed
        self._lock = threading.RLock()
        self._state: dict[str, Any] = {"faults": [], "module": {}}
        self._process: subprocess.Popen[bytes] | None = None
        self._boot_at = np.inf
        self._piece = -1, b""
        if plan.blank:
            self._show_drive()
            return
        source = Path(firmware.__file__).parent
        shutil.copytree(source, self.flash / "firmware", ignore=shutil.ignore_patterns("__pycache__"))
        shutil.copy(source / "main.py", self.flash)
        self._boot()

    def serve(self, stop: threading.Event) -> None:
        while not stop.is_set():
            with suppress(OSError, ValueError):  # unplugged meanwhile
                select.select([self._reports] if self._process else [], [], [], 0.05)
            self.turn()

    def turn(self) -> None:
        with self._lock:
            if not self._process:
                self._take_uf2()
            if self._now() >= self._boot_at:
                self._boot()
            if self._process:
                self._top_up()
                if self._start is None:
                    self._order(until=round(self._now() * 1e6))
                self._listen()

    def set(self, **state: Any) -> None:
        """`faults` that last, or the Grove `module`'s trim, gain and ohms."""
        self._state |= state
        self.order(**state)

    def order(self, **order: Any) -> None:
        with self._lock:
            if self._process:
                self._order(**order)
                self._listen()

    def unplug(self) -> None:
        with self._lock:
            self._boot_at = np.inf
            if self._process:
                self._process.kill()
                self._process.wait()
                for pipe in (self._feed, self._orders, self._reports):
                    os.close(pipe)
                self._port.close()
            self._process = None

    def plug(self) -> None:
        """Also a reset, after which the port is away for a moment."""
        self.unplug()
        self._boot_at = self._now() + _ENUMERATION_S

    def close(self) -> None:
        self.unplug()
        for folder in (self.flash, self._folder / DRIVE, self._folder / "serial"):
            shutil.rmtree(folder, ignore_errors=True)

    def _boot(self) -> None:
        self._boot_at, self._unread = np.inf, b""
        self._port = Terminal(
            self._folder / f"ttyACM{self.number}", self._folder / "board", self._folder / BY_ID
        )
        (feed, self._feed), (orders, self._orders), (self._reports, reports) = (os.pipe() for _ in range(3))
        # Signals are made once and in order, so after a reset it goes on with the last piece.
        self._next = max(self._piece[0], int(self._now() * skin.RATE) // _PIECE)
        job = {"port": self._port.far, "feed": feed, "orders": orders, "reports": reports}
        rest = {
            "first": self._next * _PIECE,
            "flash": str(self.flash),
            "wiring": self.wiring,
            "timed": self._timed,
        }
        times = {
            "start": self._start and round(self._start * 1e6),
            "now": round(self._now() * 1e6),
            "clock_error": CLOCK_ERROR,
        }
        try:
            self._process = subprocess.Popen(
                [
                    *([self._program] if self._program else [sys.executable, "-B"]),
                    "-m",
                    "host_tools.cell.pico.usb",
                ],
                cwd=Path(__file__).parents[2],  # where -m finds this very package
                pass_fds=tuple(job.values()),
                stdin=subprocess.PIPE,
                start_new_session=True,
            )
        except OSError as error:
            self._port.close()
            raise UserError(
                f"cannot run {self._program} ({error.strerror}); name MicroPython's unix port"
            ) from None
        finally:
            for pipe in (feed, orders, reports):
                os.close(pipe)
        assert self._process.stdin
        with self._process.stdin as told:
            told.write(json.dumps(job | rest | times).encode() + b"\n")
        self._top_up()
        self._listen()
        self.order(**self._state)

    def _top_up(self) -> None:
        while (
            self._next * _PIECE < (self._now() + 0.3) * skin.RATE
            and select.select([], [self._feed], [], 0)[1]
        ):
            if self._piece[0] != self._next:
                times = (self._next * _PIECE + np.arange(_PIECE)) / skin.RATE
                self._piece = self._next, self._script.signals(("ecg", "gsr"), times).astype("<f4").tobytes()
            with suppress(BrokenPipeError):
                os.write(self._feed, self._piece[1])
            self._next += 1

    def _order(self, **order: Any) -> None:
        with suppress(BrokenPipeError):
            os.write(self._orders, b"%04d%s" % (len(text := json.dumps(order).encode()), text))

    def _listen(self) -> None:
        """Where time is stepped, until the board has caught up."""
        while self._process and (self._start is None or select.select([self._reports], [], [], 0)[0]):
            if not (data := os.read(self._reports, 1 << 16)):
                self._ended(self._process.wait())
                return
            *lines, self._unread = (self._unread + data).split(b"\n")
            for report in map(json.loads, lines):
                if "conversions" in report:
                    self.conversions += report["conversions"]
                    return
                if "pulse" in report:
                    self.on_pulse(report["pulse"] / 1e6)
                else:
                    self._wrote(**report)

    def _wrote(self, wrote: int, converted: float, end: list[int]) -> None:
        for kind, counter, _, _ in wire.Decoder().feed(bytes(end)):
            if kind == wire.SAMPLE and self._start:
                period = 1 / 125 / (1 + CLOCK_ERROR)
                self.on_sent(Sent("board", wrote / 1e6, counter, self._start + converted / 1e6, period))

    def _ended(self, code: int) -> None:
        if code == RESET:
            self.plug()
        elif code == BOOTLOADER:
            self.unplug()
            self._show_drive()
        else:
            raise UserError("the virtual board has stopped; see above, and start the cell again")

    def _show_drive(self) -> None:
        (self._folder / DRIVE).mkdir()
        (self._folder / DRIVE / "INFO_UF2.TXT").write_text(
            "UF2 Bootloader v3.0\nModel: Raspberry Pi RP2\nBoard-ID: RPI-RP2\n"
        )

    def _take_uf2(self) -> None:
        """The boot loader counts the blocks of its own family, and starts when it has them all."""
        for path in (self._folder / DRIVE).glob("*.[uU][fF]2"):
            data = path.read_bytes()
            blocks = [struct.unpack_from("<8I", data, at) for at in range(0, len(data) - 511, 512)]
            ours = [
                block for block in blocks if block[:2] == (0x0A324655, 0x9E5D5157) and block[7] == _RP2040
            ]
            if ours and len({block[5] for block in ours}) == ours[0][6]:
                shutil.rmtree(self._folder / DRIVE)
                self.plug()
                return

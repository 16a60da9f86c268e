"""Copies the firmware to a board, through mpremote.

The watchdog cannot be stopped, and would fire during the copy. So main.py goes first, and the board is
reset; it comes back last, by a rename. Whenever this is cut short, the board is left at its REPL.
"""

import io
import json
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, redirect_stdout, suppress
from pathlib import Path
from typing import Any

import mpy_cross
from mpremote.transport import TransportError
from mpremote.transport_serial import SerialTransport
from tqdm import tqdm

import firmware
from edge.errors import UserError
from edge.port import Port
from firmware import settings, wire
from host_tools.board import pins as wiring

_SOURCE = Path(firmware.__file__).parent
_OLDEST = (1, 24)  # before it, a short write to USB went unreported, and idle() could sleep for ever
_MPY = 6
_BACK_S = 15.0


class TooOldError(UserError):
    pass


def copy_firmware(port: str, changed: dict[str, int], say: Callable[[str], None]) -> dict[str, Any]:
    Port("board", port, time.monotonic, patient=False).close()  # for its clear words on rights and locks
    with _repl(port) as board:
        board.exec("import os, sys")
        version, mpy = board.eval("(sys.implementation.version[:3], getattr(sys.implementation, '_mpy', 0))")
        if version < _OLDEST:
            raise TooOldError("the board's MicroPython is older than 1.24; give a new one with --uf2")
        pins, names = settings.PINS.copy(), board.eval("os.listdir()")
        if settings.PINS_FILE in names:
            with suppress(ValueError):
                pins |= json.loads(board.fs_readfile(settings.PINS_FILE))
        wiring.check(pins := pins | changed)
        # Bytecode is for one version of the format. Any other compiles the source itself.
        files = _files(compiled=mpy & 0xFF == _MPY) | {settings.PINS_FILE: json.dumps(pins).encode()}
        if "main.py" in names and b"from firmware import pico" in board.fs_readfile("main.py"):
            board.exec("os.remove('main.py')")
        elif "main.py" in names:
            kept = next(name for n in range(len(names) + 1) if (name := f"main-{n + 1}.py") not in names)
            board.exec(f"os.rename('main.py', {kept!r})")
            say(f"The board's own main.py is kept as {kept}.")
        _restart(board, "reset")

    with _repl(port) as board:
        board.exec("import os\nif 'firmware' not in os.listdir(): os.mkdir('firmware')")
        for name in board.eval("os.listdir('firmware')"):
            board.exec(f"os.remove({'firmware/' + name!r})")  # a .py would be taken before its .mpy
        files["main.py"] = (_SOURCE / "main.py").read_bytes()
        for name, content in tqdm(files.items(), desc="copying", unit=" files", disable=None):
            board.fs_writefile("draft", content)
            if board.fs_readfile("draft") != content:
                raise UserError(f"{name} reads back wrong; change the USB cable, and run this again")
            board.exec(f"os.rename('draft', {name!r})")
        _restart(board, "reset")
    return {"micropython": ".".join(map(str, version)), "files": len(files), "pins": pins}


def enter_boot_loader(port: str) -> None:
    with _repl(port) as board:
        _restart(board, "bootloader")


def _files(compiled: bool) -> dict[str, bytes]:
    sources = sorted(set(_SOURCE.glob("*.py")) - {_SOURCE / "main.py"})
    if not compiled:
        return {f"firmware/{path.name}": path.read_bytes() for path in sources}
    files = {}
    with tempfile.TemporaryDirectory() as scratch:
        for path in sources:
            out = Path(scratch, "out.mpy")
            if mpy_cross.run("-s", f"firmware/{path.name}", "-o", out, path, stdin=subprocess.DEVNULL).wait():
                raise UserError(f"mpy-cross cannot compile {path}; reinstall cotrust")
            files[f"firmware/{path.stem}.mpy"] = out.read_bytes()
    return files


@contextmanager
def _repl(port: str) -> Iterator[Any]:
    """The raw REPL, whatever the board was doing, and once it is back from a reset."""
    deadline = time.monotonic() + _BACK_S
    while True:
        board = None
        try:
            board = SerialTransport(port, timeout=2)
            board.serial.write(wire.pack(wire.EXIT))
            with redirect_stdout(io.StringIO()):  # it prints what it did not expect
                board.enter_raw_repl(timeout_overall=3)
            break
        except (OSError, TransportError):
            if board:
                board.serial.close()
            if time.monotonic() > deadline:
                raise UserError(
                    f"no MicroPython answers on {port}; plug the board in with BOOTSEL held, and give --uf2"
                ) from None
            time.sleep(0.2)
    try:
        yield board
    except (OSError, TransportError) as error:
        cause = str(error).strip().splitlines()[-1]
        raise UserError(f"flashing was cut short ({cause}); check the cable, and run this again") from None
    finally:
        board.serial.close()


def _restart(board: Any, how: str) -> None:
    board.exec_raw_no_follow(f"import machine, time\ntime.sleep_ms(100)\nmachine.{how}()")
    time.sleep(0.3)  # until the old port has gone

"""MicroPython's start and its raw REPL, which is what mpremote speaks. The friendly one only echoes."""

import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

_RAW = b"raw REPL; CTRL-B to exit\r\n>"
_FRIENDLY = b'MicroPython on a virtual Pico\r\nType "help()" for more information.\r\n>>> '


class Repl:
    def __init__(self, read: "Callable[[int], bytes]", write: "Callable[[bytes], int]") -> None:
        self._read, self._write = read, write
        self._names: dict[str, object] = {}

    def run(self) -> None:
        self._soft_reset(run_main=True)
        raw, line = False, b""
        while True:
            try:
                key = self._read(1)
            except KeyboardInterrupt:
                line = b""
                continue
            if raw and key == b"\x01" and line == b"\x05A":
                self._write(b"R\x00")  # no raw paste
            elif key == b"\x01" and (raw or not line):
                raw = True
                self._write(b"\r\n" + _RAW)
            elif key == b"\x02" and (raw or not line):
                raw = False
                self._write(b"\r\n" + _FRIENDLY)
            elif key == b"\x04" and raw and line:
                self._write(b"OK")
                self._write(b"\x04" + self._execute(line.decode()) + b"\x04>")
            elif key == b"\x04" and not line:
                self._write(b"OK\r\n" * raw + b"MPY: soft reboot\r\n")
                self._soft_reset(run_main=not raw)
            elif raw or key != b"\r":
                line += key if raw or key >= b" " else b""
                self._write(b"" if raw else key)
                continue
            line = b""

    def _soft_reset(self, run_main: bool) -> None:
        for name in [name for name in sys.modules if name.split(".")[0] == "firmware"]:
            del sys.modules[name]
        self._names = {"print": self._print}
        if run_main and "main.py" in os.listdir():
            with open("main.py") as file:
                self._write(self._execute(file.read()))
        self._write(_FRIENDLY if run_main else _RAW)

    def _execute(self, code: str) -> bytes:
        """Returns the error, if there was one."""
        try:
            exec(code, self._names)
        except EOFError:
            raise  # the cell has closed
        except (Exception, KeyboardInterrupt) as error:
            return f"Traceback (most recent call last):\r\n{type(error).__name__}: {error}\r\n".encode()
        return b""

    def _print(self, *values: object, end: str = "\r\n") -> None:
        self._write((" ".join([str(value) for value in values]) + end).encode())

"""A serial port that never blocks, and that comes back after it is unplugged."""

import errno
import os
import re
import termios
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path

import serial

from edge.errors import UserError
from edge.link import Now

_RETRY_S = 0.25
_CURES = {
    errno.ENOENT: "does not exist; plug the device in, or correct the name (see ls /dev/serial/by-id)",
    errno.EACCES: "is not yours to open; add your user to the dialout group and log in again",
    errno.EAGAIN: "is in use; stop the other program, which may be another cotrust",
    errno.EBUSY: "is in use; stop the other program, which may be another cotrust",
}


def stable_name(port: str) -> str:
    """ttyACM0 may come back as ttyACM1. The link that udev makes from its serial number follows it."""
    path = Path(port)
    links = (path.parent / "serial/by-id").glob("*") if re.fullmatch(r"tty(ACM|USB)\d+", path.name) else []
    return next((str(link) for link in links if link.resolve() == path.resolve()), port)


class Port:
    def __init__(
        self, role: str, path: str, now: Now, patient: bool, baud: int = 115200, parity: str = "N"
    ) -> None:
        """Unless it is `patient`, raises UserError if it cannot be opened now. Later losses are retried."""
        self.trouble = ""
        self._now = now
        self._serial = serial.Serial(None, baud, parity=parity, timeout=0, exclusive=True)
        self._name = path
        self._retry_at = 0.0
        self._open()
        if self.trouble and not patient:
            raise UserError(f"{role} {self.trouble}")

    def descriptors(self) -> list[int]:
        return [self._serial.fileno()] if self._serial.is_open else []

    def read(self, ready: Collection[int]) -> bytes:
        if not self._serial.is_open:
            if self._now() >= self._retry_at:
                self._retry_at = self._now() + _RETRY_S
                self._open()
        elif self._serial.fileno() in ready:
            with suppress(OSError):
                if data := os.read(self._serial.fileno(), 4096):
                    return data
            self._lose()  # only a port that has gone is ready with nothing
        return b""

    def write(self, data: bytes) -> int:
        """Send what fits now, and say how much that was. pyserial's own write would spin on a full port."""
        try:
            return os.write(self._serial.fileno(), data) if self._serial.is_open else 0
        except BlockingIOError:
            return 0
        except OSError:
            self._lose()
            return 0

    @property
    def busy(self) -> bool:
        """Whether earlier bytes are still going out."""
        try:
            return self._serial.is_open and self._serial.out_waiting > 0
        except OSError:
            return True

    def close(self) -> None:
        # Closing waits for unsent bytes, which a stuck adapter never takes.
        with suppress(OSError, termios.error):
            if self.busy:
                self._serial.reset_output_buffer()
        self._serial.close()

    def _open(self) -> None:
        try:
            self._serial.port = self._name
            self._serial.open()
        except (OSError, ValueError, termios.error) as error:
            other = f"cannot be used as a serial port ({error}); check its name and settings"
            self.trouble = f"port {self._name} {_CURES.get(getattr(error, 'errno', 0), other)}"
        else:
            self.trouble, self._name = "", stable_name(self._name)

    def _lose(self) -> None:
        self.trouble = f"port {self._name} is gone; check its cable"
        self.close()

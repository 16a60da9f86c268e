"""Delsys Trigno EMG, through the Trigno Control Utility's TCP ports."""

import socket
from collections.abc import Collection, Generator
from contextlib import suppress

import numpy as np

from edge.errors import UserError
from edge.events import Event, Samples, Stream
from edge.link import Now, Status
from edge.site import TrignoSite

SLOTS = 16
_ROW = 4 * SLOTS
# Its floats are volts, but always whole steps of its converter. Kept as those, they record in half the space.
MV_PER_COUNT = 11 / 65535
_REPLY_S = 2.0
# Some versions answer neither START nor STOP.
_UNANSWERED_S = 0.3
_SILENT_S = 2.0
_RETRY_S = 0.5
# Later than usual by this much, for this long, is no longer jitter. The usual may drift by this share.
_LATE_S, _LATE_FOR_S, _DRIFT = 0.08, 1.5, 0.02


class TrignoError(Exception):
    """The server is not what we need. Its text is the cause and the cure."""


class Rows:
    """Cuts the data port's bytes into rows, and picks out the two muscles."""

    def __init__(self, starts: dict[int, int], left: int, right: int) -> None:
        """`starts` is each paired slot's start index, as the server gives it."""
        self._starts = starts
        self._slots = left, right
        self._columns: list[int] = []
        self._rest = b""
        self.counter = 0

    def receive(self, data: bytes, t: float) -> list[Event]:
        data = self._rest + data
        count = len(data) // _ROW
        self._rest = data[count * _ROW :]
        if not count:
            return []
        rows = np.frombuffer(data, "<f4", count * SLOTS).reshape(count, SLOTS)
        if not self._columns and rows.any():
            self._columns = self._find_columns(set(np.flatnonzero(rows.any(0)).tolist()))
        picked = rows[:, self._columns] if self._columns else np.zeros((count, 2))
        self.counter += count
        picked[~(abs(picked) < 1)] = 0  # NaN and nonsense, as a sensor that is off
        counts = np.rint(picked * (1000 / MV_PER_COUNT)).astype(np.int32)
        return [Samples(t, "trigno", self.counter - count, counts)]

    def _find_columns(self, live: set[int]) -> list[int]:
        # Clients disagree on whether start indices count from 0 or 1, so see which fits the data.
        indices = set(self._starts.values())
        bases = [
            base for base in (1, 0) if all(0 <= self._starts[slot] - base < SLOTS for slot in self._slots)
        ]
        if not bases:
            raise TrignoError("the sensors' data is not among the 16 EMG columns; pair them in lower slots")
        fits = {base: len(live & {at - base for at in indices}) for base in bases if base <= min(indices)}
        best = [base for base, count in fits.items() if count == max(fits.values())]
        # While it could be either, one muscle might pass for the other, so there is no data yet.
        return [self._starts[slot] - best[0] for slot in self._slots] if len(best) == 1 else []


def set_up(left: int, right: int) -> Generator[str, str, tuple[float, Rows]]:
    """The commands that ready the server, each given its reply. Returns the rate and the row reader."""
    if (yield "MASTER?") == "NO":
        yield "MASTER"  # a connection of ours that died may still hold it
    yield "STOP"
    if (yield "ENDIAN LITTLE") != "OK":
        raise TrignoError("the server refuses its settings; stop any other program that is using it")
    # Each sensor's own rate, which for the paper's is 1259.26 Hz, and no waiting for a trigger.
    for setting in ("BACKWARDS COMPATIBILITY OFF", "TRIGGER START OFF", "TRIGGER STOP OFF"):
        _ = yield setting
    starts = {}
    for slot in range(1, SLOTS + 1):
        if (yield f"SENSOR {slot} PAIRED?") == "YES":
            starts[slot] = int(_number((yield f"SENSOR {slot} STARTINDEX?")))
        elif slot in (left, right):
            raise TrignoError(f"no sensor is paired in slot {slot}; pair one, or set trigno.left and right")
    samples, interval = _number((yield "MAX SAMPLES EMG?")), _number((yield "FRAME INTERVAL?"))
    if not (interval > 0 and 400 <= samples / interval <= 10_000):
        raise TrignoError(f"{samples:g} samples in {interval:g} s is not raw EMG; change the sensors' mode")
    return samples / interval, Rows(starts, left, right)


def _number(reply: str) -> float:
    with suppress(ValueError):
        if np.isfinite(number := float(reply.replace(",", "."))):  # Windows may write a decimal comma
            return number
    raise TrignoError(f"got {reply[:40]!r} for a number; check trigno.command_port")


class Trigno:
    def __init__(self, site: TrignoSite, now: Now) -> None:
        try:
            # Once, here, because a look-up can block.
            self._host = socket.gethostbyname(site.host)
        except (OSError, UnicodeError):
            raise UserError(
                f"Trigno host {site.host!r} is unknown; set trigno.host to its IP address"
            ) from None
        self._site = site
        self._now = now
        self.status = Status("trigno")
        self._command: socket.socket | None = None
        self._data: socket.socket | None = None
        self._deadline = -np.inf
        self._on_time, self._late_since = (np.inf, 0.0), np.inf

    def descriptors(self) -> list[int]:
        return [link.fileno() for link in (self._command, self._data) if link]

    def poll(self, ready: Collection[int]) -> list[Event]:
        try:
            return self._poll(ready)
        except TrignoError as error:
            self.status.report(str(error))
        except OSError as error:
            self.status.report(
                f"no link to {self._site.host} ({error.strerror or error}); "
                "start the Trigno Control Utility there"
            )
        self.close()
        self._deadline = self._now() + _RETRY_S
        return []

    def close(self) -> None:
        if self._command and self._data:
            with suppress(OSError):
                self._command.send(b"STOP\r\n\r\n")
        for link in (self._command, self._data):
            if link:
                link.close()
        self._command = self._data = None

    def _poll(self, ready: Collection[int]) -> list[Event]:
        if not self._command:
            if self._now() >= self._deadline:
                self._command = self._connect(self._site.command_port)
                self._script = set_up(self._site.left, self._site.right)
                self._asked, self._text = "", b""
                self._deadline = self._now() + _REPLY_S
            return []

        events: list[Event] = []
        if self._data and self._data.fileno() in ready:
            events = self._rows.receive(_receive(self._data), self._now())
            self._deadline = self._now() + _SILENT_S
            self._check_lag()
            self.status.report("")
        if self._command.fileno() in ready:
            *lines, self._text = (self._text[-1024:] + _receive(self._command)).split(b"\n")
            for reply in (line.strip().decode("ascii", "replace").upper() for line in lines):
                # A STOP's late answer must not be taken for the next question's.
                if reply not in ("", "STOPPED") and not (reply == "OK" and self._asked.endswith("?")):
                    events += self._answered(reply)
        if self._now() > self._deadline:
            if self._asked != "STOP":
                raise TimeoutError("it has gone quiet")
            events += self._answered("")
        return events

    def _check_lag(self) -> None:
        """Rows have no counter, so after a loss all later ones seem old. Only a fresh start cures that."""
        now = self._now()
        lag = now - self._rows.counter / self._rate
        usual, since = self._on_time
        if lag < usual + _LATE_S:
            self._on_time, self._late_since = (min(lag, usual + _DRIFT * (now - since)), now), np.inf
        elif now - (late := min(self._late_since, now)) > _LATE_FOR_S:
            raise TrignoError(
                "its rows have fallen behind; restarting it. If this repeats, check the network"
            )
        else:
            self._late_since = late

    def _answered(self, reply: str) -> list[Event]:
        assert self._command
        if self._data:
            return []
        events: list[Event] = []
        try:
            # The first line is the server's greeting, which answers nothing.
            self._asked = self._script.send(reply) if self._asked else next(self._script)
        except StopIteration as done:
            self._rate, self._rows = done.value
            self._on_time, self._late_since = (np.inf, 0.0), np.inf
            self._data = self._connect(self._site.emg_port)
            self._asked = "START"
            events.append(Stream(self._now(), "trigno", self._rate, MV_PER_COUNT))
        self._command.sendall(f"{self._asked}\r\n\r\n".encode())
        self._deadline = self._now() + (_UNANSWERED_S if self._asked == "STOP" else _REPLY_S)
        return events

    def _connect(self, port: int) -> socket.socket:
        link = socket.socket()
        link.setblocking(False)
        link.connect_ex((self._host, port))  # a failure shows at the first read
        return link


def _receive(link: socket.socket) -> bytes:
    if data := link.recv(1 << 16):
        return data
    raise ConnectionError("it closed the connection")

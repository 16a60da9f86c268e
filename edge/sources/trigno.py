"""Delsys Trigno EMG, through the Trigno Control Utility's TCP ports."""

import socket
import threading
from collections.abc import Callable, Collection
from concurrent.futures import Future, wait
from contextlib import suppress

from edge.events import Event, Stream
from edge.link import Now, Patience, Status
from edge.site import TrignoSite
from edge.sources.trigno_protocol import MV_PER_COUNT, Lag, Rows, TrignoError, set_up

_REPLY_S = 2.0
# Some versions answer neither START nor STOP.
_UNANSWERED_S = 0.3
_SILENT_S = 1.0
_RETRY_S = 0.25
_INQUIRE_S = 1.0  # after a sensor that is off
# An armed base that has sent nothing this long after the pulse has no trigger cable.
_TRIGGERED_S = 0.35
_BACKLOG = 1 << 20  # bytes; 10 s of rows


class Trigno:
    def __init__(self, site: TrignoSite, now: Now, pulse: Callable[[], bool] | None = None) -> None:
        """`pulse` has the board raise its trigger pin, and says whether it could."""
        self.status = Status("trigno")
        self._site, self._now, self._pulse = site, now, pulse
        self._arm = bool(pulse)
        self._command: socket.socket | None = None
        self._data: socket.socket | None = None
        self._patience, self._limit = Patience(now), -1.0
        # The command whose reply is due. After START it is "pulse", and then "streaming".
        self._asked, self._text = "", b""
        self._rate, self._rows = 0.0, Rows({}, 0, 0)
        self._script = set_up(site.left, site.right, self._arm)
        self._lag = Lag()
        self._inquire_at = 0.0
        self._look_up()

    @property
    def streaming(self) -> bool:
        return bool(self._data) and self._asked == "streaming"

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
            if self._address.done():
                self._look_up()  # it may have another address by now
        self.close()
        self._expect_within(_RETRY_S)
        return []

    def close(self) -> None:
        if self._command and self._data:
            with suppress(OSError):
                self._command.send(b"STOP\r\n\r\n")
        for link in (self._command, self._data):
            if link:
                link.close()
        self._command = self._data = None

    def _look_up(self) -> None:
        """On a thread, since it can block, and again after each failure: the network may come up after us."""
        self._address: Future[str] = Future()

        def look(address: Future[str]) -> None:
            try:
                address.set_result(socket.gethostbyname(self._site.host))
            except (OSError, UnicodeError):
                address.set_result("")

        threading.Thread(target=look, args=[self._address], daemon=True).start()
        wait([self._address], 0.005)

    def _expect_within(self, limit: float) -> None:
        self._limit = limit
        self._patience.reset()

    def _poll(self, ready: Collection[int]) -> list[Event]:
        if not self._command:
            if self._patience.waited() > self._limit and self._address.done():
                self._begin()
            return []

        events: list[Event] = []
        if self._data and self._data.fileno() in ready:
            events = self._rows.receive(_receive(self._data), self._now())
            if self._asked != "streaming":
                how = "trigger" if self._asked == "pulse" else "software"
                events.insert(0, Stream(self._now(), "trigno", self._rate, MV_PER_COUNT, how))
                self._asked, self._arm = "streaming", bool(self._pulse)
            self._expect_within(_SILENT_S)
            self._lag.check(self._now(), self._rows.counter / self._rate)
            if self._rows.off and self._now() >= self._inquire_at:
                self._inquire_at = self._now() + _INQUIRE_S
                self._command.sendall(f"SENSOR {self._rows.off[0]} ACTIVE?\r\n\r\n".encode())
            self.status.report("")
        if self._command.fileno() in ready:
            *lines, self._text = (self._text[-1024:] + _receive(self._command)).split(b"\n")
            for reply in (line.strip().decode("ascii", "replace").upper() for line in lines):
                if self._data:
                    if reply == "YES":
                        raise TrignoError("a sensor has come on; starting afresh, to find its column")
                # A STOP's late answer must not be taken for the next question's.
                elif reply not in ("", "STOPPED") and not (reply == "OK" and self._asked.endswith("?")):
                    self._answered(reply)
        if self._patience.waited() > self._limit:
            self._timed_out()
        return events

    def _begin(self) -> None:
        if not self._address.result():
            self._look_up()
            raise TrignoError(f"the host {self._site.host!r} is unknown; set trigno.host to its IP address")
        self._command = self._connect(self._site.command_port)
        self._script = set_up(self._site.left, self._site.right, self._arm, self._site.first_column)
        self._asked, self._text = "", b""
        self._expect_within(_REPLY_S)

    def _timed_out(self) -> None:
        if self._asked == "STOP":
            self._answered("")
        elif self._asked == "START" and self._arm and self._pulse and self._pulse():
            self._asked = "pulse"  # no rows have come by themselves, so the base is waiting for it
            self._expect_within(_TRIGGERED_S)
        elif self._asked in ("START", "pulse") and self._arm:
            self._arm = False
            self.close()
            self._expect_within(-1.0)
        else:
            raise TimeoutError("it has gone quiet")

    def _answered(self, reply: str) -> None:
        assert self._command
        try:
            # The first line is the server's greeting, which answers nothing.
            self._asked = self._script.send(reply) if self._asked else next(self._script)
        except StopIteration as done:
            self._rate, self._rows = done.value
            self._lag = Lag()
            self._data = self._connect(self._site.emg_port)
            self._asked = "START"
        self._command.sendall(f"{self._asked}\r\n\r\n".encode())
        unanswered = self._asked == "STOP" or (self._asked == "START" and self._arm)
        self._expect_within(_UNANSWERED_S if unanswered else _REPLY_S)

    def _connect(self, port: int) -> socket.socket:
        link = socket.socket()
        link.setblocking(False)
        # Room for what comes while the Pi stalls. SO_RCVBUF is capped far lower; this grows it for good.
        for least in (_BACKLOG, 1):
            link.setsockopt(socket.SOL_SOCKET, socket.SO_RCVLOWAT, least)
        link.connect_ex((self._address.result(), port))  # a failure shows at the first read
        return link


def _receive(link: socket.socket) -> bytes:
    if data := link.recv(1 << 16):
        return data
    raise ConnectionError("it closed the connection")

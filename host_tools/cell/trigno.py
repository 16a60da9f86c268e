"""A Trigno Control Utility on loopback, from what its public clients show of the protocol.

Not modelled: the stop trigger, and the auxiliary and legacy ports.
"""

import random
import re
import select
import socket
import threading
import time
from collections.abc import Callable
from contextlib import suppress

import numpy as np

from edge.events import Floats
from host_tools.cell.sent import Sent

FRAME_S = 0.0135
_RANGE_MV = 5.5


class VirtualTrigno:
    def __init__(
        self,
        muscles: Callable[[Floats], Floats],
        now: Callable[[], float],
        columns: dict[int, int] | None = None,
        native_rows: int = 17,
        first_index: int = 1,
        clock_error: float = 0.0002,
        delay: float = 0.0,
    ) -> None:
        """`muscles` gives mV at some times, a column a sensor. `columns` is each slot's place in a row.

        `delay` is the time that a row takes from the skin to the socket.
        """
        self.idle: set[int] = set()  # slots whose sensors are paired, and in their cradle
        self.faults: set[str] = set()
        self.on_rows: Callable[[Floats, Floats], None] = lambda times, volts: None
        self.on_sent: Callable[[Sent], None] = lambda _: None
        self._counter = 0
        self._delay, self._armed = delay, False
        self._muscles, self._now = muscles, now
        self._columns = columns or {1: 0, 2: 1}
        self._native_rows, self._first_index = native_rows, first_index
        self._frame_s = FRAME_S / (1 + clock_error)
        self._listeners = [socket.create_server(("127.0.0.1", 0)) for _ in range(2)]
        self.command_port, self.emg_port = (listener.getsockname()[1] for listener in self._listeners)
        self._commands: dict[socket.socket, bytes] = {}
        self._readers: list[socket.socket] = []
        self._master: socket.socket | None = None
        self._settings = {"ENDIAN": "LITTLE", "BACKWARDS COMPATIBILITY": "ON", "UPSAMPLE": "ON"}
        self._settings |= {"TRIGGER START": "OFF", "TRIGGER STOP": "OFF"}
        self._next_frame: float | None = None
        self._held = b""
        self._random = random.Random(0)

    def serve(self, stop: threading.Event) -> None:
        while not stop.is_set():
            self.turn(0.02)

    def trigger(self, t: float) -> None:
        """The start trigger's input rose."""
        if self._armed:
            self._armed, self._next_frame = False, t + self._frame_s + self._delay

    def turn(self, timeout: float) -> None:
        if "trigno-gone" in self.faults:
            self.close()
        elif not self._listeners:
            self._listeners = [
                socket.create_server(("127.0.0.1", port)) for port in (self.command_port, self.emg_port)
            ]
        if self.faults & {"trigno-gone", "trigno-hung"}:
            time.sleep(timeout)
            return
        if self._next_frame is not None:
            timeout = min(timeout, max(0.0, self._next_frame - self._now()))
        for link in select.select([*self._listeners, *self._commands], [], [], timeout)[0]:
            if link in self._commands:
                self._hear(link)
            else:
                self._accept(link)
        while self._next_frame is not None and self._next_frame <= self._now():
            self._send_frame(self._next_frame - self._delay)
            self._next_frame += self._frame_s

    def close(self) -> None:
        for link in (*self._listeners, *self._commands, *self._readers):
            link.close()
        self._listeners, self._commands, self._readers = [], {}, []
        self._master, self._next_frame, self._armed = None, None, False

    def _accept(self, listener: socket.socket) -> None:
        link, _ = listener.accept()
        link.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        if listener is self._listeners[1]:
            link.setblocking(False)
            self._readers.append(link)
            return
        self._commands[link] = b""
        self._master = self._master or link
        with suppress(OSError):
            link.sendall(b"Delsys Trigno System Digital Protocol Version 3.6.0 \r\n\r\n")

    def _hear(self, link: socket.socket) -> None:
        with suppress(OSError):
            if data := link.recv(4096):
                # Nothing runs until the empty line that ends a batch.
                *batches, self._commands[link] = (self._commands[link] + data).split(b"\r\n\r\n")
                for command in (line for batch in batches for line in batch.decode("latin-1").split("\r\n")):
                    link.sendall(f"{self._answer(command, link)}\r\n\r\n".encode())
                return
        del self._commands[link]
        link.close()
        if link is self._master:
            self._master = None

    def _answer(self, command: str, link: socket.socket) -> str:
        setting, _, value = command.rpartition(" ")
        if setting in self._settings and value in (
            ("LITTLE", "BIG") if setting == "ENDIAN" else ("ON", "OFF")
        ):
            if self._next_frame is not None:
                return "CANNOT COMPLETE"
            self._settings[setting] = value
            return "OK"
        if command in ("START", "STOP"):
            if link is not self._master:
                return "CANNOT COMPLETE"
            free = command == "START" and self._settings["TRIGGER START"] == "OFF"
            self._next_frame = self._now() + self._frame_s + self._delay if free else None
            self._armed, self._held, self._counter = command == "START" and not free, b"", 0
            return "OK"
        if command == "MASTER":
            self._master = link
            return "NEW MASTER"
        if asked := re.fullmatch(r"SENSOR (\d+) (PAIRED|ACTIVE|STARTINDEX)\?", command):
            column = self._columns.get(int(asked[1]))
            if asked[2] != "PAIRED" and int(asked[1]) in self.idle:
                return "NO" if asked[2] == "ACTIVE" else "0"  # its start index is nonsense
            if asked[2] != "STARTINDEX":
                return "NO" if column is None else "YES"
            return "CANNOT COMPLETE" if column is None else str(column + self._first_index)
        return {
            "MASTER?": "YES" if link is self._master else "NO",
            "FRAME INTERVAL?": str(FRAME_S),
            "MAX SAMPLES EMG?": str(self._native_rows),  # even where compatibility changes it
            "QUIT": "BYE",
        }.get(command, "INVALID COMMAND")

    def _rows(self) -> int:
        if self._settings["BACKWARDS COMPATIBILITY"] == "OFF":
            return self._native_rows
        return 27 if self._settings["UPSAMPLE"] == "ON" else 26

    def _send_frame(self, end: float) -> None:
        count = self._rows()
        times = end - self._frame_s * np.arange(count, 0, -1) / count
        volts = np.nan_to_num(self._muscles(times)).clip(-_RANGE_MV, _RANGE_MV) / 1000
        volts[:, 0] *= "emg-silent" not in self.faults
        volts *= [slot not in self.idle for slot in self._columns]
        self.on_rows(times, volts)
        rows = np.zeros((count, 16), "<f4" if self._settings["ENDIAN"] == "LITTLE" else ">f4")
        rows[:, list(self._columns.values())] = volts
        # TCP cuts anywhere: here, somewhere in the last row, whose rest goes with the next frame.
        data = self._held + rows.tobytes()
        cut = len(data) - self._random.randrange(64)
        self._held, self._counter = data[cut:], self._counter + count
        lacking, now = bool(self._held), time.monotonic()
        taken = now - self._now() + times[-1 - lacking]
        self.on_sent(Sent("trigno", now, self._counter - 1 - lacking, taken, self._frame_s / count))
        for reader in list(self._readers):
            try:
                if reader.send(data[:cut]) < cut:
                    raise BlockingIOError
            except OSError:  # gone, or so far behind that we give it up
                self._readers.remove(reader)
                reader.close()

"""MVN's network streamer on loopback, for a simulated person who answers the robot.

Not modelled: orientations (all the identity), props, fingers, and motion between its ten steps a second.
"""

import socket
import struct
import threading
from collections.abc import Callable

import numpy as np

from edge.events import Floats
from host_tools.cell.script import Script
from host_tools.sim.conduct import STEP_S, Conduct
from host_tools.sim.suit import Suit

_RATE = 60


def datagrams(counter: int, position: Floats, rates: Floats, avatar: int = 0) -> list[bytes]:
    """One frame, as types 02, 21 and 22."""
    level = np.tile([1.0, 0, 0, 0], (len(position), 1))
    items = {
        b"02": (position, level),
        b"21": (position, rates[:, 0], rates[:, 2]),
        b"22": (level, rates[:, 1], rates[:, 3]),
    }
    frames = []
    for kind, parts in items.items():
        rows = np.hstack(parts).astype(">f4")
        body = b"".join(struct.pack(">i", number) + row.tobytes() for number, row in enumerate(rows, 1))
        head = struct.pack(
            ">IBBIBBBBHH",
            counter,
            0x80,
            len(rows),
            counter * 1000 // _RATE,
            avatar,
            len(rows),
            0,
            0,
            0,
            len(body),
        )
        frames.append(b"MXTP" + kind + head + body)
    return frames


class VirtualXsens:
    def __init__(self, script: Script, now: Callable[[], float], seed: int) -> None:
        with socket.socket(type=socket.SOCK_DGRAM) as free:
            free.bind(("127.0.0.1", 0))
            self.port = free.getsockname()[1]
        self._socket = socket.socket(type=socket.SOCK_DGRAM)
        self._script, self._now = script, now
        self._person, self._suit = Conduct((seed, 0)), Suit(np.random.default_rng(seed))
        self._counter = 0

    def serve(self, stop: threading.Event) -> None:
        while not stop.wait(2 / _RATE):
            self.turn()

    def turn(self) -> None:
        while (t := self._counter / _RATE) <= self._now():
            if self._counter % round(_RATE * STEP_S) == 0:
                pose = self._person.step(t, self._script.trust(t), *self._script.tool(t))[1]
                self._frame = self._suit.read(pose.joints, STEP_S)
            for datagram in datagrams(self._counter, *self._frame):
                self._socket.sendto(datagram, ("127.0.0.1", self.port))
            self._counter += 1

    def close(self) -> None:
        self._socket.close()

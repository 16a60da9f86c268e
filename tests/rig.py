"""The service on a virtual clock, with the test playing the board and the cabinet."""

import fcntl
import os
import select
import struct
import termios
from contextlib import suppress
from dataclasses import replace

import numpy as np

from edge.events import Detections, Sighting
from edge.service import Service
from edge.site import BoardSite, CabinetSite, DashboardSite, Site
from firmware import wire
from host_tools.bench.links import greeting
from host_tools.cell.cabinet import with_crc
from host_tools.cell.terminal import Terminal
from host_tools.sim.body import Body
from tests.support import eventually

TTY_BYTES = 4095  # what a terminal shows its reader at once; the rest waits behind


class Rig:
    def __init__(self, folder):
        self.usb, self.line = Terminal(folder / "usb"), Terminal(folder / "line")
        self.site = Site(
            CabinetSite(self.line.path),
            BoardSite(self.usb.path),
            state=folder / "state",
            simulated=True,
            dashboard=DashboardSite(port=0),
        )
        self.now = 0.0
        self.started = None
        self.sent = 0
        self.silent = False
        self.flags = 0
        self.disk = None  # the clock waits for this one
        self.person(4)

    def person(self, trust, seconds=120):
        """`trust` is a number, or a function of time."""
        body = Body((5, 0), trust if callable(trust) else lambda _: trust)
        self.mv, self.us = (
            np.concatenate([next(s)[1] for _ in range(seconds // 2)]) for s in (body.ecg(125), body.gsr(125))
        )

    def service(self, **changes):
        service = Service(replace(self.site, **changes), lambda: self.now, self.wait)
        self.disk = service.disk
        return service

    def wait(self, descriptors, timeout):
        eventually(lambda: not (self.disk and self.disk.backlog), pause=1e-4)
        self.now += min(timeout, 0.016) + 1e-6
        out, self.started = b"", None if self.silent else self.started  # unplugged, it forgets
        with suppress(BlockingIOError):
            for kind, token, _, _ in wire.Decoder().feed(os.read(self.usb.far, 999)):
                if kind == wire.START and not self.silent:
                    out, self.started, self.sent = greeting(wire.pack(kind, token)), self.now, 0
        while self.started and self.sent < (self.now - self.started) * 125 and len(out) < 3000:
            mv, us = self.mv[self.sent], self.us[self.sent]
            out += wire.pack(
                wire.SAMPLE,
                self.sent,
                round(mv * 20_798) << 8 | self.flags,
                round(65536 * (50 - us) / (100 + 2 * us)),
            )
            self.sent += 1
        self.send(out)
        return select.select(descriptors, [], [], 0)[0]

    def send(self, data):
        """Returns when the service could read it. The kernel passes it on from a worker, in real time."""
        wanted = min(self.unread() + os.write(self.usb.far, data), TTY_BYTES)
        eventually(lambda: self.unread() >= wanted, pause=1e-5)

    def unread(self):
        return struct.unpack("i", fcntl.ioctl(self.usb.near, termios.FIONREAD, bytes(4)))[0]

    def run(self, service, seconds):
        until, estimates = self.now + seconds, []
        while self.now < until:
            estimates += filter(None, [service.turn()])
        return estimates

    def registers(self, service):
        os.write(self.line.far, with_crc(bytes.fromhex("01 04 1000 000c")))
        while not select.select([self.line.far], [], [], 0.02)[0]:
            service.turn()
        return struct.unpack(">12h", os.read(self.line.far, 29)[3:-2])

    def close(self):
        self.usb.close()
        self.line.close()


def look(t, boxes):
    return Detections(t, t, [Sighting(box, box) for box in boxes])


def act(service, action, **given):
    service.desk.act(action, {"turn": service.desk.turn, **given})


def answer(service, value):
    act(service, "answer", answers={name: value for name, _ in service.desk.session.flow.questions})


def begin(service, operator="P01", **given):
    act(service, "open", operator=operator, **given)
    act(service, "consent")

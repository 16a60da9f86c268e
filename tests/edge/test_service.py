"""The service's loop on a virtual clock, with the test playing the board and the cabinet."""

import json
import os
import select
import struct
from contextlib import closing, suppress
from dataclasses import replace

import numpy as np
import pytest

from edge.service import Service
from edge.site import BoardSite, CabinetSite, Site
from firmware import wire
from host_tools.cell.cabinet import with_crc
from host_tools.cell.terminal import Terminal
from host_tools.sim.body import Body


class Rig:
    def __init__(self, folder):
        self.usb, self.line = Terminal(folder / "usb"), Terminal(folder / "line")
        self.site = Site(
            CabinetSite(self.line.path), BoardSite(self.usb.path), state=folder / "state", simulated=True
        )
        self.now = 0.0
        self.started = None
        self.sent = 0
        self.silent = False
        self.person(4)

    def person(self, trust):
        body = Body((5, 0), lambda _: trust)
        self.mv, self.us = (
            np.concatenate([next(s)[1] for _ in range(20)]) for s in (body.ecg(125), body.gsr(125))
        )

    def service(self, **changes):
        return Service(replace(self.site, **changes), lambda: self.now, self.wait)

    def wait(self, descriptors, timeout):
        self.now += min(timeout, 0.016) + 1e-6
        out = b""
        with suppress(BlockingIOError):
            for kind, token, _, _ in wire.Decoder().feed(os.read(self.usb.far, 999)):
                if kind == wire.START and not self.silent:
                    out, self.started, self.sent = (
                        wire.pack(wire.READY, token, 403_333, 1 << 12 | 125),
                        self.now,
                        0,
                    )
        while (
            self.started
            and not self.silent
            and self.sent < (self.now - self.started) * 125
            and len(out) < 3000
        ):
            mv, us = self.mv[self.sent], self.us[self.sent]
            out += wire.pack(
                wire.SAMPLE, self.sent, round(mv * 20_798) << 8, round(65536 * (50 - us) / (100 + 2 * us))
            )
            self.sent += 1
        os.write(self.usb.far, out)
        return select.select(descriptors, [], [], 1 if out else 0)[0]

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


@pytest.fixture
def rig(tmp_path):
    with closing(Rig(tmp_path)) as rig:
        yield rig


def test_the_cabinet_sees_unknown_then_trust_then_unknown_as_the_board_goes_quiet(rig):
    with rig.service() as service:
        assert rig.registers(service)[1:] == (0, 0, 0, 0, 50, -3, -3, 0x4000, 0, 0, 1)
        rig.run(service, 4)
        working = rig.registers(service)
        assert (working[1], working[8]) == (2, 0x4003)
        rig.silent = True
        rig.run(service, 0.3)
        quiet = rig.registers(service)
        assert (quiet[1:5], quiet[8]) == ((0, 0, 0, 0), 0x4000)
        assert quiet[0] > working[0]
        rig.run(service, 2)
        rig.silent = False
        assert rig.run(service, 5)[-1].state == "calibrated"


def test_advice_follows_the_person_and_a_restart_does_not_raise_it(rig):
    rig.person(1)
    with rig.service() as service:
        low = rig.run(service, 12)[-1].speed
    assert low < 50
    rig.silent = True
    with rig.service() as service:
        assert {estimate.speed for estimate in rig.run(service, 5)} == {low}
    assert (rig.site.state / "advice").stat().st_mode & 0o077 == 0


def test_damaged_state_starts_from_the_slowest(rig):
    rig.site.state.mkdir()
    (rig.site.state / "advice").write_bytes(b"\0\0")
    with rig.service() as service:
        assert rig.registers(service)[5] == 20


def test_after_a_stall_the_backlog_is_not_sent(rig):
    rig.person(7)
    with rig.service(cabinet=CabinetSite(rig.line.path, "lines")) as service:
        rig.run(service, 0.1)
        for _ in range(10):
            os.read(rig.line.far, 9999)
            before = rig.run(service, 1)[-1]
        os.read(rig.line.far, 9999)
        rig.now += 5
        sent = rig.run(service, 1)
        lines = [json.loads(line) for line in os.read(rig.line.far, 9999).splitlines()]
    assert lines == [json.loads(estimate.to_json()) for estimate in sent]
    assert lines[0]["t"] > before.t + 4.8
    assert (lines[0]["state"], lines[-1]["state"]) == ("unknown", "calibrated")
    assert lines[0]["speed"] <= 50


def test_a_cabinet_that_does_not_read_its_lines_stalls_nothing(rig):
    rig.silent = True
    with rig.service(cabinet=CabinetSite(rig.line.path, "lines")) as service:
        assert len(rig.run(service, 108)) in (999, 1000)
        while select.select([rig.line.far], [], [], 0.05)[0]:
            os.read(rig.line.far, 9999)
        sent = rig.run(service, 0.3)
        lines = os.read(rig.line.far, 9999).split(b"\n")
    assert [line.decode() for line in lines if line] == [estimate.to_json() for estimate in sent]

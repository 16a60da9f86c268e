"""The cabinet's program under a real Lua, speaking Modbus RTU to the service."""

import os
import select
import struct
import subprocess
from contextlib import contextmanager
from pathlib import Path

import pytest

from edge.site import StudySite
from host_tools.cell.cabinet import with_crc
from tests.rig import act, answer, begin
from tests.support import ROOT


class Robot:
    def __init__(self, rig, lua):
        self.rig, self.lua = rig, lua
        self.service = None
        self.tamper = lambda registers: registers

    def move(self, within=3):
        """The next move's speed, or None if it is still waiting after so many seconds."""
        until = self.rig.now + within
        while self.rig.now < until:
            call, *words = self.lua.stdout.readline().split()
            words, reply = list(map(int, words)), ()
            if call == "read" and (frame := self.ask(struct.pack(">BBHH", *words))):
                reply = self.tamper(list(struct.unpack(">12h", frame[3:-2])))
            elif call == "write":
                self.ask(struct.pack(">BBHHB5h", *words[:4], 10, *words[4:]))
            elif call == "wait" and self.service:
                self.rig.run(self.service, words[0] / 1000)
            elif call == "wait":
                self.rig.now += words[0] / 1000
            print(*reply, file=self.lua.stdin, flush=True)
            if call == "move":
                return words[0]
        return None

    def ask(self, request):
        if self.service:
            os.write(self.rig.line.far, with_crc(request))
            while not select.select([self.rig.line.far], [], [], 0.001)[0]:
                self.service.turn()
            return os.read(self.rig.line.far, 99)
        return None


@contextmanager
def robot_on(rig, dialect="table", desk=True):
    text = (ROOT / "host_tools/fairino/cotrust.lua").read_text()
    for setting in ["ALLOW_SIMULATED"] * desk + ["SHORT_CALLS"] * (dialect == "short"):
        text = text.replace(f"{setting} = false", f"{setting} = true")
    (program := rig.usb.path.with_name("program.lua")).write_text(text)
    command = ["lua5.3", Path(__file__).with_name("fairino.lua"), program, dialect]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as lua:
        yield Robot(rig, lua)


def advising(speed):
    return lambda registers: [*registers[:5], speed, *registers[6:]]


@pytest.mark.parametrize("dialect", ["table", "values", "short", "unsigned"])
def test_it_follows_the_advice_and_writes_its_context(rig, dialect):
    with robot_on(rig, dialect) as robot, rig.service() as robot.service:
        assert robot.move() == 50
        rig.run(robot.service, 4)
        robot.tamper = advising(90)
        assert [robot.move() for _ in range(4)] == [90, 36, 36, 90]
        written = robot.ask(bytes.fromhex("01 03 1010 0005"))
        assert struct.unpack(">5h", written[3:-2]) == (2, 2, -1, -1, 0)


@pytest.mark.parametrize(
    ("at", "value"), [(0, 77), (1, 0), (1, 3), (3, 8), (5, 101), (5, -1), (6, -4), (10, 6), (11, 2)]
)
def test_a_still_heartbeat_or_a_value_out_of_range_is_cautious(rig, at, value):
    with robot_on(rig) as robot, rig.service() as robot.service:
        rig.run(robot.service, 4)
        robot.tamper = advising(90)
        assert robot.move() == 90
        robot.tamper = lambda registers: [
            value if n == at else each for n, each in enumerate(advising(90)(registers))
        ]
        assert robot.move() == 50


def test_the_first_move_waits_for_the_pi(rig):
    with robot_on(rig) as robot:
        assert robot.move() is None


def test_simulated_data_never_speeds_a_real_robot_up(rig):
    with robot_on(rig, desk=False) as robot, rig.service() as robot.service:
        rig.run(robot.service, 4)
        robot.tamper = advising(90)
        assert robot.move() == 50


@pytest.mark.parametrize(("before", "after"), [(90, 50), (20, 20)])
def test_losing_the_pi_never_speeds_it_up(rig, before, after):
    with robot_on(rig) as robot:
        with rig.service() as robot.service:
            rig.run(robot.service, 4)
            robot.tamper = advising(before)
            assert robot.move() == before
        robot.service = None
        assert robot.move() == after


def test_it_waits_out_a_questionnaire_even_through_a_restart(rig):
    with robot_on(rig) as robot:
        with rig.service(study=StudySite(rest_s=1)) as robot.service:
            begin(robot.service)
            act(robot.service, "next", anyway=True)
            assert robot.move() is None
            answer(robot.service, 3)
            act(robot.service, "next")
            assert robot.move() == 50
            act(robot.service, "next")
            rig.run(robot.service, 0.2)
            assert robot.move() is None
        robot.service = None
        assert robot.move() is None
        with rig.service() as robot.service:
            assert rig.registers(robot.service)[10] == 4
            assert robot.move() is None
            answer(robot.service, 5)
            assert robot.move() == 50

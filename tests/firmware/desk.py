"""Runs the firmware on a virtual Pico, in virtual time, with a scripted host. For MicroPython."""

import json
import os
import random
import sys
from binascii import hexlify, unhexlify

from host_tools.cell.pico import board
from host_tools.cell.pico.skin import Skin


class ScriptedCable:
    def __init__(self, sends, deaf, faults):
        self.sends = [(1e6 * at, unhexlify(data)) for at, data in sends]
        self.deaf, self.faults = deaf, faults
        self.now = 0
        self.received, self.pulses = open("received", "w"), []  # noqa: SIM115

    def wait(self, until):
        self.now = max(self.now, min(until, self.sends[0][0]) if self.sends else until)
        if self.faults and self.now > 1e6 * self.faults[0][0]:
            exec(self.faults.pop(0)[1], {"pico": pico})
        return self.now

    def read(self):
        return self.sends.pop(0)[1] if self.sends and self.sends[0][0] <= self.now else b""

    def write(self, data):
        if self.deaf[0] <= self.now / 1e6 < self.deaf[1]:
            # The last of the buffer takes part of a frame, and then nothing.
            data, self.room = data[: getattr(self, "room", 5)], 0
        print(self.now / 1e6, hexlify(data).decode(), sep=",", file=self.received)
        return len(data)

    def converted(self, now, counts):
        pass

    def pulsed(self, now):
        self.pulses.append(now / 1e6)


plan = json.load(sys.stdin)
os.chdir(plan["flash"])
random.seed(0)
cable = ScriptedCable(plan["sends"], plan.get("deaf", (0, 0)), plan.get("faults", []))
with open(plan["feed"], "rb") as feed:
    pico = board.Board(Skin(feed), cable, plan.get("clock_error", 0))
    try:
        pico.boot()
    except EOFError:
        reset_at = None
    except SystemExit:
        reset_at = pico.now / 1e6
cable.received.close()
seen = {"pulses": cable.pulses, "registers": list(pico.chip.registers)}
json.dump(dict(seen, reset_at=reset_at), sys.stdout)

"""Runs the firmware on a virtual Pico, in virtual time, with a scripted host. For MicroPython."""

import json
import sys
from binascii import hexlify, unhexlify

from host_tools.cell.pico import board
from host_tools.cell.pico.skin import Skin


class ScriptedCable:
    def __init__(self, sends, deaf):
        self.sends = [(1e6 * at, unhexlify(data)) for at, data in sends]
        self.deaf = deaf
        self.now = 0
        self.received = []

    def wait(self, until):
        self.now = max(self.now, min(until, self.sends[0][0]) if self.sends else until)
        return self.now

    def read(self):
        return self.sends.pop(0)[1] if self.sends and self.sends[0][0] <= self.now else b""

    def write(self, data):
        if self.deaf[0] <= self.now / 1e6 < self.deaf[1]:
            # The last of the buffer takes part of a frame, and then nothing.
            data, self.room = data[: getattr(self, "room", 5)], 0
        self.received.append((self.now / 1e6, hexlify(data).decode()))
        return len(data)


plan = json.loads(sys.argv[1])
cable = ScriptedCable(plan["sends"], plan.get("deaf", (0, 0)))
with open(plan["feed"], "rb") as feed:
    pico = board.Board(Skin(feed), cable, plan.get("clock_error", 0))
    if plan.get("cut") == "miso":
        pico.chip.exchange = lambda *_: 0xFF
    try:
        pico.boot()
        ending = "repl"
    except EOFError:
        ending = "running"
    except KeyboardInterrupt:
        ending = "interrupted"
pulses = [at / 1e6 for at in pico.pulses]
json.dump(
    {"received": cable.received, "pulses": pulses, "ending": ending, "registers": list(pico.chip.registers)},
    sys.stdout,
)

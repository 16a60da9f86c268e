"""The virtual ADS1292R must be as unforgiving as the real one, or the firmware's tests prove nothing."""

import io

import numpy as np
import pytest

from host_tools.cell.pico.chip import NEVER, Chip
from host_tools.cell.pico.skin import Skin

SDATAC, START, RDATAC, READ_ID = [0x11], [0x08], [0x10], [0x20, 0, 0]
NOISE = 66  # counts: the chip's 64, and the datasheet's rounding


class Bus:
    def __init__(self, mv=1.0, wait=40_000):
        self.chip = Chip(Skin(io.BytesIO(np.float32([mv, 5] * 2000).tobytes())), 0)
        self.chip.reset_pin(1, 0)
        self.now = wait

    def send(self, command, baudrate=500_000, hold=10):
        self.chip.select_pin(0, self.now)
        reply = [self.chip.exchange(byte, self.now, baudrate) for byte in command]
        self.now += hold
        self.chip.select_pin(1, self.now)
        return reply

    def sample(self, *writes):
        self.send(SDATAC)
        for address, value in writes:
            self.send([0x40 | address, 0, value])
        self.now += 100_000
        self.send(START)
        self.send(RDATAC)
        self.chip.convert()
        frame = bytes(self.send([0] * 9))
        return frame[0], int.from_bytes(frame[6:], "big", signed=True)


def test_it_wakes_in_rdatac_and_ignores_registers_there():
    bus = Bus()
    bus.send([0x41, 0, 0x00])
    assert bus.send(READ_ID)[2] != 0x73
    bus.send(SDATAC)
    assert bus.send([0x20, 1, 0, 0])[2:] == [0x73, 0x02]
    assert bus.chip.next_ready == NEVER


@pytest.mark.parametrize(
    ("wait", "haste"), [(1000, {}), (40_000, {"baudrate": 2_000_000}), (40_000, {"hold": 2})]
)
def test_a_command_in_haste_is_lost(wait, haste):
    bus = Bus(wait=wait)
    bus.send(SDATAC, **haste)
    bus.now += 40_000
    assert bus.send(READ_ID)[2] != 0x73


def test_scale_gain_and_test_signal_are_the_datasheets():
    assert Bus().sample((2, 0xA0))[1] == pytest.approx(1e6 / 48.08, abs=NOISE)
    assert Bus().sample((2, 0xA0), (5, 0x60))[1] == pytest.approx(1e6 / 24.04, abs=NOISE)
    assert Bus().sample((2, 0xA3), (5, 0x05))[1] == pytest.approx(20_972, abs=NOISE)
    assert Bus().sample()[1] == 0x7FFFFF  # no reference


def test_lead_off_shows_only_when_it_is_enabled():
    assert Bus(np.nan).sample((2, 0xA0))[0] == 0xC0
    assert Bus(np.nan).sample((2, 0xE0), (7, 0x0C))[0] == 0xC6

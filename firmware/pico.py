"""The start of a Raspberry Pi Pico."""

from time import sleep_ms

import micropython
from machine import ADC, SPI, WDT, Pin

from firmware import link, settings
from firmware.ads1292r import ADS1292R
from firmware.sampler import Sampler

_WATCHDOG_MS = 2000  # a write to a Pi that is not reading can take 1.5 s
# It cannot be stopped. At the REPL it leaves cotrust flash this long, and then brings the firmware back.
_REPL_MS = 8000


def run() -> None:
    micropython.kbd_intr(-1)  # first of all: a frame or line noise may hold 0x03, which is Ctrl-C
    watchdog = WDT(timeout=_WATCHDOG_MS)
    try:
        link.serve(_sampler(settings.pins()), watchdog)
    finally:
        WDT(timeout=_REPL_MS)
        micropython.kbd_intr(3)


def _sampler(pins: dict[str, int]) -> Sampler:
    micropython.alloc_emergency_exception_buf(100)
    Pin(pins["start"], Pin.OUT, value=0)  # low, so that the START opcode rules
    reset = Pin(pins["reset"], Pin.OUT, value=1)
    sleep_ms(1000)  # the chip's power-on time
    sck, mosi, miso = Pin(pins["sck"]), Pin(pins["mosi"]), Pin(pins["miso"])
    spi = SPI(
        settings.spi_bus(pins["sck"]), baudrate=500_000, polarity=0, phase=1, sck=sck, mosi=mosi, miso=miso
    )
    chip = ADS1292R(spi, Pin(pins["cs"], Pin.OUT, value=1), reset)
    return Sampler(
        chip, Pin(pins["drdy"], Pin.IN), ADC(Pin(pins["gsr"])), Pin(pins["trigger"], Pin.OUT, value=0)
    )

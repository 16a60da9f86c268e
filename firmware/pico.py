"""The wiring of a Raspberry Pi Pico, and its start."""

from time import sleep_ms

import micropython
from machine import ADC, SPI, Pin

from firmware import link
from firmware.ads1292r import ADS1292R
from firmware.sampler import Sampler

# GPIO numbers.
MISO, SELECT, SCK, MOSI, READY, RESET, START = 16, 17, 18, 19, 20, 21, 22
GSR = 26
TRIGGER = 15


def run() -> None:
    micropython.alloc_emergency_exception_buf(100)
    Pin(START, Pin.OUT, value=0)  # low, so that the START opcode rules
    reset = Pin(RESET, Pin.OUT, value=1)
    # The chip's power-on time. Ctrl-C still works, so mpremote can break in after a reset.
    sleep_ms(1000)
    spi = SPI(0, baudrate=500_000, polarity=0, phase=1, sck=Pin(SCK), mosi=Pin(MOSI), miso=Pin(MISO))
    chip = ADS1292R(spi, Pin(SELECT, Pin.OUT, value=1), reset)
    link.serve(Sampler(chip, Pin(READY, Pin.IN), ADC(Pin(GSR)), Pin(TRIGGER, Pin.OUT, value=0)))

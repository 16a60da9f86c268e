"""A board's wiring, checked against what an RP2040 or RP2350 can do."""

from edge.errors import UserError
from firmware.settings import PINS, spi_bus

_FREE = (*range(23), 26, 27, 28)  # those that a Pico brings out
_SPI = {"miso": 0, "sck": 2, "mosi": 3}  # each can be on every fourth pin


def parse(written: list[str]) -> dict[str, int]:
    pins = {}
    for text in written:
        name, _, number = (part.strip() for part in text.lower().partition("="))
        if name not in PINS:
            raise UserError(f"--pin {text}: there is no pin {name!r}; name one of {', '.join(PINS)}")
        if (number := number.removeprefix("gpio").removeprefix("gp")) not in map(str, _FREE):
            raise UserError(f"--pin {text} is no GPIO of a Pico; give 0 to 22, or 26 to 28, as in gsr=27")
        pins[name] = int(number)
    return pins


def check(pins: dict[str, int]) -> None:
    for name, number in pins.items():
        if others := [other for other in pins if pins[other] == number and other != name]:
            raise UserError(f"{name} and {others[0]} are both on GP{number}; move one with --pin")
    if pins["gsr"] < 26:
        raise UserError(f"GP{pins['gsr']} has no ADC; put gsr on 26, 27 or 28")
    for name, place in _SPI.items():
        able = [pin for pin in _FREE if pin % 4 == place and spi_bus(pin) == spi_bus(pins["sck"])]
        if pins[name] not in able:
            raise UserError(
                f"{name} cannot be GP{pins[name]} on sck's SPI bus; use one of {', '.join(map(str, able))}"
            )

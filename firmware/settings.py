"""What a board knows of itself: its wiring and its GSR calibration. Flashing keeps both files."""

import json
import os

PINS_FILE = "pins.json"
GSR_FILE = "gsr.json"
# GPIO numbers.
PINS = {
    "miso": 16,
    "cs": 17,
    "sck": 18,
    "mosi": 19,
    "drdy": 20,
    "reset": 21,
    "start": 22,
    "gsr": 26,
    "trigger": 15,
}


def spi_bus(pin: int) -> int:
    return pin >> 3 & 1


def pins() -> dict[str, int]:
    return _read(PINS_FILE, PINS)


def gsr() -> dict[str, int]:
    """In the units of `wire`. A gain of 0 says that it was never calibrated."""
    return _read(GSR_FILE, {"open": 1 << 15, "gain": 0})


def store_gsr(reading: int, gain: int) -> None:
    """Not while sampling: a write to flash stops interrupts."""
    with open("draft", "w") as file:
        json.dump({"open": reading, "gain": gain}, file)
    os.rename("draft", GSR_FILE)


def _read(name: str, defaults: dict[str, int]) -> dict[str, int]:
    values = dict(defaults)
    try:
        with open(name) as file:
            values.update(json.load(file))
    except OSError:
        pass
    return values

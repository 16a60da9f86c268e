"""A virtual Pico and its sensors. Runs under MicroPython as well as CPython."""

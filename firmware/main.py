"""Goes in the board's root folder, beside the package."""

from firmware import pico

pico.run()

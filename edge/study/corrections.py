"""The experimenter's corrections to a construction, from what a page or a command line gives."""

from contextlib import suppress
from typing import Any

from edge.errors import UserError
from edge.events import PLACERS, Correction

_ACTIONS = ("add", "collapse", "remove", "change")


def correction(t: float, given: dict[str, Any]) -> Correction:
    with suppress(ValueError):
        number, layer = int(given.get("number", 0)), int(given.get("layer", 1))
        offset = float(str(given.get("offset") or 0).replace(",", ".").replace("−", "-"))
        if given.get("how") in _ACTIONS and 1 <= layer <= 100 and abs(offset) < 1000 and 0 <= number < 10**6:
            return Correction(
                t, given["how"], number, layer, offset, given["by"] if given.get("by") in PLACERS else ""
            )
    raise UserError("That is no correction; give a layer from 1 to 100, and an offset in millimetres.")

"""cotrust calibrate gsr"""

import json
import os
import re
import select
import sys
from argparse import Namespace
from collections.abc import Callable
from contextlib import closing

from edge.errors import UserError
from edge.signals.units import conductance
from firmware import wire
from host_tools.board.ports import board_port, borrowed
from host_tools.board.probe import Probe
from host_tools.sites import site_if_any

_TRIMMED = 0.47, 0.53
_GAINS = 0.75, 1.33
_STEADY = 0.002  # of full scale


def run(options: Namespace) -> None:
    ohms, site = _ohms(options.resistor), site_if_any(options.config)
    with borrowed(site, "board"):
        if not (port := board_port(options.port, site)):
            raise UserError("no board is found; plug it in, or name it with --port")
        with closing(Probe(port)) as probe:
            open_level = _step(
                probe,
                "1. Take the GSR electrodes off the skin, and keep them apart.\n"
                "   Turn the module's trimmer until this reads 50%, then press Enter.",
                lambda level: f"{level:6.1%}",
                lambda level: (
                    ""
                    if _TRIMMED[0] <= level <= _TRIMMED[1]
                    else f"It reads {level:.1%}; bring it within 3 points of 50"
                ),
            )

            def wrong(level: float) -> str:
                if _GAINS[0] <= (us := conductance(level, open_level)) * ohms / 1e6 <= _GAINS[1]:
                    return ""
                return f"It reads {us:.2f} µS, not about {1e6 / ohms:.2f}; check the contacts, and --resistor"

            level = _step(
                probe,
                f"2. Clip the {ohms / 1000:g} kΩ resistor between the electrodes, let go, and press Enter.",
                lambda level: f"{conductance(level, open_level):6.2f} µS",
                wrong,
            )
            gain = 1e6 / ohms / conductance(level, open_level)
            probe.board.send(
                wire.STORE, round(open_level * wire.GSR_FULL_SCALE), round(gain * wire.UNIT_GAIN)
            )
            probe.stream = None
            probe.rows(0.1)
    if not (kept := probe.stream) or abs(kept.gsr_gain - gain) + abs(kept.gsr_open - open_level) > 1e-3:
        raise UserError("the board has not kept the calibration; run cotrust flash, and then this again")
    print(
        json.dumps({"open": kept.gsr_open, "gain": kept.gsr_gain})
        if options.json
        else f"The board keeps this: {kept.gsr_open:.1%} off the skin, and a gain of {kept.gsr_gain:.3f}."
    )


def _step(probe: Probe, task: str, shown: Callable[[float], str], wrong: Callable[[float], str]) -> float:
    """The steady level after Enter. It asks again for as long as that is `wrong`."""
    print(task, file=sys.stderr, flush=True)
    while True:
        while not select.select([0], [], [], 0)[0]:
            level = probe.rows(0.2)[:, 1].mean() / wire.GSR_FULL_SCALE
            if sys.stderr.isatty():
                print(f"\r   {shown(level)} ", end="", file=sys.stderr, flush=True)
        while (key := os.read(0, 1)) != b"\n":
            if not key:
                raise UserError("the input ended, and nothing was changed; run this at a terminal, by ssh -t")
        probe.rows(0.5)
        rows = probe.rows(1.0)
        levels = rows[:, 1] / wire.GSR_FULL_SCALE
        trouble = wrong(float(levels.mean()))
        if levels.std() > _STEADY:
            trouble = "It is not steady; keep your hands off the electrodes"
        elif not trouble and (rows[:, 2] & wire.WIDE_CODE).any():
            raise UserError("that resistor falls on one of an RP2040's wide codes; use another, such as 100k")
        if not trouble:
            return float(levels.mean())
        print(f"   {trouble}, then press Enter.", file=sys.stderr, flush=True)


def _ohms(text: str) -> float:
    """As people write them: 200k, 200 kΩ, 0,2M, 200000, or 47k5 as on the part."""
    found = re.fullmatch(r"(\d+(?:[.,]\d+)?) *([km]?)(\d*) *(?:ohms?|ω)?", text.strip().casefold())
    if found and not (found[3] and not found[1].isdigit()):
        number = float(found[1].replace(",", ".") + (found[3] and f".{found[3]}"))
        if 47e3 <= (ohms := number * {"": 1, "k": 1e3, "m": 1e6}[found[2]]) <= 470e3:
            return ohms
    raise UserError(f"--resistor {text} is not from 47k to 470k; write it as in 200k")

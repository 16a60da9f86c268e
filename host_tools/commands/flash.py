"""cotrust flash"""

import json
import os
import sys
import time
from argparse import Namespace
from collections.abc import Callable
from typing import TypeVar

from edge.errors import UserError
from edge.site import Site
from host_tools.board import flash, pins, uf2
from host_tools.board.ports import board_port, borrowed
from host_tools.board.probe import self_test
from host_tools.sites import site_if_any

Found = TypeVar("Found")


def run(options: Namespace) -> None:
    def say(text: str) -> None:
        print(text, file=sys.stderr if options.json else sys.stdout, flush=True)

    changed, site = pins.parse(options.pin), site_if_any(options.config)
    if options.uf2:
        uf2.read(options.uf2)
    with borrowed(site, "board"):
        port = board_port(options.port, site) or _install(options, site, say)
        say(f"Flashing the board on {port}.")
        try:
            result = flash.copy_firmware(port, changed, say)
        except flash.TooOldError:
            if not options.uf2:
                raise
            flash.enter_boot_loader(port)
            _wait_for(
                lambda: uf2.find_drive(options.drive), "no drive appeared; mount it, and name it with --drive"
            )
            result = flash.copy_firmware(port := _install(options, site, say), changed, say)
        say(
            f"Copied and verified {result['files']} files. Pins: "
            + ", ".join(f"{name} {pin}" for name, pin in result["pins"].items())
        )
        try:
            result |= self_test(port)
        except UserError as error:
            raise UserError(f"the firmware is on, but its self-test failed: {error}") from None
    say(f"Self-test passed: a test signal of ±{result['test_mv']:.3f} mV, at {result['rate']} Hz.")
    if not result["gsr_calibrated"]:
        say("Next: cotrust calibrate gsr")
    if options.json:
        print(json.dumps({"port": port, **result}))


def _install(options: Namespace, site: Site | None, say: Callable[[str], None]) -> str:
    """MicroPython, on a blank board. Returns its port."""
    if not (drive := uf2.find_drive(options.drive)):
        raise UserError(
            f"no board is {f'on {options.port}' if options.port else 'found'}; plug it in with a data cable. "
            "For a new one, hold BOOTSEL meanwhile, mount its drive, and give --uf2"
        )
    if not options.uf2:
        raise UserError(
            f"the board at {drive} is blank; download MicroPython from {uf2.DOWNLOAD} and give it with --uf2"
        )
    say(f"Installing MicroPython on {drive}.")
    uf2.install(options.uf2, drive)
    return _wait_for(
        # udev takes a moment to make it ours.
        lambda: port if (port := board_port(options.port, site)) and os.access(port, os.W_OK) else None,
        "the board has not come back as a port of yours; run this again",
    )


def _wait_for(find: Callable[[], Found | None], trouble: str) -> Found:
    for _ in range(200):
        if found := find():
            return found
        time.sleep(0.1)
    raise UserError(trouble)

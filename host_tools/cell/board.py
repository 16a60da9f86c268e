"""Runs the real firmware on a virtual Pico, in a process of its own, and feeds its electrodes."""

import os
import select
import shutil
import subprocess
import sys
import threading
from contextlib import suppress
from itertools import count
from pathlib import Path

import numpy as np

from edge.errors import UserError
from host_tools.cell.pico import skin
from host_tools.cell.script import Script
from host_tools.cell.terminal import Terminal

CLOCK_ERROR = 0.01
_PIECE = 500  # records; a pipe takes this many whole or not at all


class VirtualBoard:
    def __init__(self, port: Terminal, start: float, micropython: str | None = None) -> None:
        """`start` is the cell's time zero, on the monotonic clock."""
        program = os.path.abspath(shutil.which(micropython) or micropython) if micropython else sys.executable
        feed, self._feed = os.pipe()
        arguments = (port.far, feed, round(start * 1e6), CLOCK_ERROR)
        try:
            self._process = subprocess.Popen(
                [program, "-m", "host_tools.cell.pico.usb", *map(str, arguments)],
                cwd=Path(__file__).parents[2],  # where -m finds this very package
                pass_fds=(port.far, feed),
                stdin=subprocess.DEVNULL,
                start_new_session=True,
            )
        except OSError as error:
            os.close(self._feed)
            raise UserError(
                f"cannot run {micropython} ({error.strerror}); name MicroPython's unix port"
            ) from None
        finally:
            os.close(feed)

    def feed(self, script: Script, stop: threading.Event) -> None:
        """Keep the pipe full. The board takes from it at its own pace."""
        for first in count(0, _PIECE):
            piece = script.signals(("ecg", "gsr"), np.arange(first, first + _PIECE) / skin.RATE)
            while not stop.is_set() and not select.select([], [self._feed], [], 0.1)[1]:
                pass
            if stop.is_set():
                return
            with suppress(BrokenPipeError):
                os.write(self._feed, piece.astype("<f4").tobytes())
            if self._process.poll() is not None:
                raise UserError(
                    "the virtual board's firmware has stopped; see above, and start the cell again"
                )

    def close(self) -> None:
        self._process.kill()
        self._process.wait()
        os.close(self._feed)

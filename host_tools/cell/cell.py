"""The virtual cell: every device at once, in a folder with a site file that names them."""

import threading
import time
from collections.abc import Callable
from contextlib import ExitStack, closing
from functools import partial
from pathlib import Path

from host_tools.cell import camera, terminal
from host_tools.cell.board import VirtualBoard
from host_tools.cell.cabinet import VirtualCabinet
from host_tools.cell.plan import Plan
from host_tools.cell.script import Script
from host_tools.cell.terminal import Terminal
from host_tools.cell.trigno import VirtualTrigno
from host_tools.formats.files import open_recording

_SITE = """\
# The virtual cell's devices. They exist while the cell is running.
simulated = {simulated}
state = "state"

[board]
port = "board"
{trigno}
[camera]
source = "camera.jpg"

[dashboard]
port = 0 # any that is free

[cabinet]
port = "cabinet" # the other end of this cable is "robot"
"""
_TRIGNO = """
[trigno]
host = "127.0.0.1"
command_port = {0.command_port}
emg_port = {0.emg_port}
"""


class Cell:
    def __init__(self, folder: Path, plan: Plan) -> None:
        self.script = script = Script(
            plan.seed, open_recording(plan.replay, plan.choices) if plan.replay else None
        )
        self.site, self.robot = folder / "site.toml", folder / "robot"
        self.cabinet: VirtualCabinet | None = None
        self.start = time.monotonic()
        self._stop = threading.Event()
        self._failure: Exception | None = None
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        picture = folder / "camera.jpg"
        with ExitStack() as stack:
            # These go at the end, so that the folder can be used again. Recordings stay.
            for path in (self.site, picture):
                stack.callback(path.unlink, missing_ok=True)
            usb, near, far = (
                stack.enter_context(closing(Terminal(folder / n))) for n in ("board", "cabinet", "robot")
            )
            board = stack.enter_context(closing(VirtualBoard(usb, self.start, plan.micropython)))
            jobs: list[Callable[[threading.Event], None]] = [
                partial(board.feed, script),
                partial(terminal.join, near, far),
                partial(camera.film, picture, script, self.now),
            ]
            trigno = None
            if "emg_left" in script.taps:
                muscles = partial(script.signals, ("emg_left", "emg_right"))
                trigno = stack.enter_context(closing(VirtualTrigno(muscles, self.now)))
                jobs.append(trigno.serve)
            if plan.poll:
                self.cabinet = stack.enter_context(closing(VirtualCabinet(self.robot)))
                jobs.append(partial(self.cabinet.poll, script, self.now))

            picture.touch()
            for job in jobs:
                thread = threading.Thread(target=self._work, args=[job], daemon=True)
                thread.start()
                stack.callback(thread.join)
            stack.callback(self._stop.set)
            while not picture.stat().st_size:
                self.check()
                time.sleep(0.01)
            # Last, so that whoever waits for this file finds everything else ready.
            text = _SITE.format(
                simulated='"devices"' if plan.replay else "true",
                trigno=_TRIGNO.format(trigno) if trigno else "",
            )
            (draft := self.site.with_suffix(".new")).write_text(text)
            draft.replace(self.site)
            self._open = stack.pop_all()

    def __enter__(self) -> "Cell":
        return self

    def __exit__(self, *_: object) -> None:
        self._open.close()

    def now(self) -> float:
        return time.monotonic() - self.start

    def check(self) -> None:
        """Raise what went wrong in a device, if anything has."""
        if self._failure:
            raise self._failure

    def _work(self, job: Callable[[threading.Event], None]) -> None:
        try:
            job(self._stop)
        except Exception as error:
            self._failure = error

"""The virtual cell: every device at once, in a folder with a site file that names them."""

import shlex
import sys
import threading
import time
from collections import deque
from collections.abc import Callable
from contextlib import ExitStack, closing
from functools import partial
from itertools import cycle
from pathlib import Path

from edge.link import log
from host_tools.cell import site
from host_tools.cell.board import VirtualBoard
from host_tools.cell.cabinet import VirtualCabinet
from host_tools.cell.camera import FileCamera, PiCamera
from host_tools.cell.faults import injected
from host_tools.cell.line import Line
from host_tools.cell.plan import Plan
from host_tools.cell.script import Script
from host_tools.cell.sent import Sent
from host_tools.cell.terminal import Terminal
from host_tools.cell.trigno import VirtualTrigno
from host_tools.cell.xsens import VirtualXsens
from host_tools.formats.files import open_recording

_FAULT_S, _CALM_S = 4.0, 12.0
_SSH = """\
#!/bin/sh
# Stands in for ssh, as COTRUST_SSH. Whatever the host's name, pull and push reach the cell's service.
exec {} -m host_tools.cli remote --config {}
"""


class Cell:
    def __init__(self, folder: Path, plan: Plan, now: Callable[[], float] | None = None) -> None:
        """With `now`, time is stepped: no device has a thread, and each catches up in `turn`."""
        self.script = script = Script(
            plan.seed, open_recording(plan.replay, plan.choices) if plan.replay else None, plan.conduct
        )
        self.site, self.robot, self.ssh = folder / "site.toml", folder / "robot", folder / "ssh"
        self.cabinet: VirtualCabinet | None = None
        self.trigno: VirtualTrigno | None = None
        self.xsens: VirtualXsens | None = None
        self.sent: deque[Sent] = deque()  # if the plan is timed
        start = time.monotonic()
        self.now = now or (lambda: time.monotonic() - start)
        self._stop = threading.Event()
        self._failure: Exception | None = None
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        with ExitStack() as stack:
            # All but what is the user's goes at the end, so that the folder can be used again.
            self.line = Line(
                *(stack.enter_context(closing(Terminal(folder / name))) for name in ("cabinet", "robot"))
            )
            self.board = stack.enter_context(
                closing(VirtualBoard(folder, script, plan, self.now, None if now else start))
            )
            self.board.on_sent = self.sent.append
            self.camera = (
                PiCamera(script, self.now) if now else FileCamera(folder / "camera.jpg", script, self.now)
            )
            self.camera.restless = plan.restless
            stack.callback(self.camera.close)
            if "emg_left" in script.taps:
                muscles = partial(script.signals, ("emg_left", "emg_right"))
                self.trigno = stack.enter_context(closing(VirtualTrigno(muscles, self.now)))
                self.board.on_pulse = self.trigno.trigger
                if plan.timed:
                    self.trigno.on_sent = self.sent.append
            if plan.conduct:
                self.xsens = stack.enter_context(closing(VirtualXsens(script, self.now, plan.seed)))
            if plan.poll:
                self.cabinet = stack.enter_context(closing(VirtualCabinet(self.robot, script, self.now)))
            if isinstance(self.camera, FileCamera):
                devices = (self.board, self.line, self.camera, self.trigno, self.xsens, self.cabinet)
                for job in (
                    *(device.serve for device in devices if device),
                    partial(self._break, plan.faults),
                ):
                    thread = threading.Thread(target=self._work, args=[job], daemon=True)
                    thread.start()
                    stack.callback(thread.join)
                stack.callback(self._stop.set)
            stack.callback(self.ssh.unlink, missing_ok=True)
            self.ssh.write_text(
                _SSH.format(shlex.quote(sys.executable), shlex.quote(str(self.site.absolute())))
            )
            self.ssh.chmod(0o700)
            # Last, so that whoever waits for this file finds everything else ready.
            camera = "picamera2" if now else "camera.jpg"
            stack.enter_context(site.written(self.site, camera, bool(plan.replay), self.trigno, self.xsens))
            self._open = stack.pop_all()

    def __enter__(self) -> "Cell":
        return self

    def __exit__(self, *_: object) -> None:
        self._open.close()

    def turn(self, camera: bool = True) -> None:
        self.board.turn()
        if self.xsens:
            self.xsens.turn()
        if camera:
            self.camera.turn()
        self.answer()

    def answer(self) -> None:
        """What takes no time: Trigno's replies, and the cabinet's side of a conversation."""
        if self.trigno:
            self.trigno.turn(0)
        self.line.turn(0)
        if self.cabinet and self.cabinet.turn():
            self.line.turn(0)

    def check(self) -> None:
        """Raise what went wrong in a device, if anything has."""
        if self._failure:
            raise self._failure

    def _break(self, faults: tuple[str, ...], stop: threading.Event) -> None:
        for fault in cycle(faults):
            if stop.wait(_CALM_S):
                return
            log.warning("cell: %s", fault)
            with injected(self, fault):
                stop.wait(_FAULT_S)

    def _work(self, job: Callable[[threading.Event], None]) -> None:
        try:
            job(self._stop)
        except Exception as error:
            self._failure = error

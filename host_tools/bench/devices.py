"""The commands that talk to a board, a service or a Pi, here the virtual cell's.

Most of their time is the device's own: a window to fill, a test signal to watch.
"""

import os
import shlex
import shutil
import subprocess
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

from edge.errors import UserError
from edge.models import SHIPPED
from host_tools.bench import Rows
from host_tools.bench.live import rig
from host_tools.bench.timing import COTRUST, ENVIRONMENT, Cost, beside, cost_of, installed, row
from host_tools.cell.cell import Cell
from host_tools.cell.plan import Plan

_SESSION_MB = 8


def devices() -> Rows:
    yield row("demo, for one second", cost_of([*COTRUST, "demo", "--seconds", 1]))
    yield "calibrate gsr, with hands that take no time", _calibrate_gsr(), "s"
    with rig(camera=True) as cell:
        folder = cell.site.parent
        # The network's time is left out.
        environment = {"COTRUST_SITE": str(cell.site), "COTRUST_SSH": shlex.quote(str(folder / "ssh"))}

        def cotrust(*arguments: object, may_fail: bool = False) -> Cost:
            return cost_of([*COTRUST, *arguments], may_fail, **environment)

        yield row(
            "sim cell, for a moment", cotrust("sim", "cell", "--seconds", 0.1, "--out", folder / "other")
        )
        yield row("init", cotrust("init", "--config", folder / "new.toml"))
        if installed("mpremote", "mpy_cross"):
            yield row("flash, with its self-test", cotrust("flash", "--port", folder / "board"))
        yield from _pull(folder, cell.state / "recordings", cotrust)
        with cell.service():
            cell.warm_up()
            yield row("doctor", cotrust("doctor", may_fail=True))  # as it does on a weak supply
            yield row("dashboard", cotrust("dashboard"))
            for name in ("pptp", "trust"):
                yield row(f"push, {name}, until it is running", cotrust("push", "pi", SHIPPED / name))


def _calibrate_gsr() -> float:
    with tempfile.TemporaryDirectory() as folder, Cell(Path(folder), Plan(poll=False)) as cell:
        command = [*COTRUST, "calibrate", "gsr", "--config", str(cell.site), "--resistor", "100k"]
        start, pipe = time.perf_counter(), subprocess.PIPE
        with subprocess.Popen(
            command, stdin=pipe, stdout=pipe, stderr=pipe, env=ENVIRONMENT, text=True
        ) as guide:
            assert guide.stderr
            prompts = (line for line in guide.stderr if "press Enter" in line)
            for ohms, _ in zip((1e12, 1e5), prompts, strict=False):  # apart, and then with the resistor
                cell.board.set(module={"ohms": ohms})
                print(file=guide.stdin, flush=True)
            guide.communicate()
        if guide.returncode:
            raise UserError("calibrate gsr failed in the virtual cell; try again on a less busy machine")
        return time.perf_counter() - start


def _pull(folder: Path, recordings: Path, cotrust: Callable[..., Cost]) -> Rows:
    recordings.mkdir()
    for count in (1, 30):  # a day gives three
        for number in range(count):
            (recordings / f"{number}.mcap").write_bytes(os.urandom(1 << 10) * (_SESSION_MB << 10))
        ours, theirs, what = folder / "pulled", folder / "synced", f"pull, {count * _SESSION_MB} MB"
        rsync = ["rsync", "--recursive", "--checksum", "--fsync", f"{recordings}/", theirs]
        for name in (what, f"{what} again"):
            yield row(name, cost := cotrust("pull", "pi", ours))
            if shutil.which("rsync"):
                yield beside(name, "rsync with checksums", cost_of(rsync).seconds, cost.seconds, "s")
        for copy in (ours, theirs):
            shutil.rmtree(copy, ignore_errors=True)
    shutil.rmtree(recordings)

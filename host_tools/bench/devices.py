"""The commands that talk to a board, a service or a Pi, here the virtual cell's.

Most of their time is the device's own: a window to fill, a test signal to watch.
"""

import os
import shlex
import shutil
from collections.abc import Callable
from pathlib import Path

from edge.models import SHIPPED
from host_tools.bench import Rows
from host_tools.bench.live import rig
from host_tools.bench.timing import COTRUST, Cost, beside, cost_of, installed, row

_SESSION_MB = 8


def devices() -> Rows:
    yield row("demo, for one second", cost_of([*COTRUST, "demo", "--seconds", 1]))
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

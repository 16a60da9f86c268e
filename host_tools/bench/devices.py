"""The commands that talk to a board, a service or a Pi, here the virtual cell's.

Most of their time is the device's own: a window to fill, a test signal to watch.
"""

import os
import shutil
from collections.abc import Callable
from functools import partial
from pathlib import Path

from edge.models import SHIPPED
from host_tools.bench import Rows
from host_tools.bench.live import rig
from host_tools.bench.timing import COTRUST, Cost, beside, cost_of, installed, row

_SESSION_MB = 8
# In place of ssh: runs here what follows the host's name. So the network's time is left out.
_SSH = """\
while [ "$1" != pi ]; do shift; done
shift
if [ "$1" = cotrust ]; then exec "$PYTHON" -m host_tools.cli "$2"; fi
exec "$@"
"""


def devices() -> Rows:
    yield row("demo, for one second", cost_of([*COTRUST, "demo", "--seconds", 1]))
    with rig(camera=True) as cell:
        folder = cell.site.parent
        (ssh := folder / "ssh").write_text(_SSH)
        environment = {"COTRUST_SITE": str(cell.site), "COTRUST_SSH": f"sh {ssh}", "PYTHON": COTRUST[0]}

        def cotrust(*arguments: object) -> Cost:
            return cost_of([*COTRUST, *arguments], **environment)

        yield row(
            "sim cell, for a moment", cotrust("sim", "cell", "--seconds", 0.1, "--out", folder / "other")
        )
        yield row("init", cotrust("init", "--config", folder / "new.toml"))
        if installed("mpremote", "mpy_cross"):
            yield row("flash, with its self-test", cotrust("flash", "--port", folder / "board"))
        yield from _pull(folder, cell.state / "recordings", cotrust)
        with cell.service():
            cell.warm_up()
            yield row("doctor", cotrust("doctor"))
            yield row("dashboard", cotrust("dashboard"))
            for name in ("pptp", "trust"):
                yield row(f"push, {name}, until it is running", cotrust("push", "pi", SHIPPED / name))


def _pull(folder: Path, recordings: Path, cotrust: Callable[..., Cost]) -> Rows:
    recordings.mkdir()
    for count in (1, 120):
        for number in range(count):
            (recordings / f"{number}.mcap").write_bytes(os.urandom(1 << 10) * (_SESSION_MB << 10))
        ours, theirs, what = folder / "pulled", folder / "synced", f"pull, {count * _SESSION_MB} MB"
        rsync = partial(
            cost_of, ["rsync", "-rc", "--fsync", "-e", f"sh {folder / 'ssh'}", f"pi:{recordings}/", theirs]
        )
        for name in (what, f"{what} again"):
            yield row(name, cost := cotrust("pull", "pi", ours))
            if shutil.which("rsync"):
                yield beside(name, "rsync with checksums", rsync().seconds, cost.seconds, "s")
        for copy in (ours, theirs):
            shutil.rmtree(copy, ignore_errors=True)
    shutil.rmtree(recordings)

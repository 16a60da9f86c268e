"""The site file that names the virtual cell's devices."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from edge.disk import replace_file
from host_tools.cell.trigno import VirtualTrigno
from host_tools.cell.xsens import VirtualXsens

_HEAD = b"# The virtual cell's devices. They exist while the cell is running."
_SET = b"# Each start sets the lines up to the first empty one. Your other changes are kept."
_SITE = """\
state = "state"

[board]
port = "ttyACM0"

[camera]
source = "{camera}"

[dashboard]
port = 0 # any that is free

[cabinet]
port = "cabinet" # the other end of this cable is "robot"
"""


def is_cells(path: Path) -> bool:
    return path.is_file() and _HEAD in path.read_bytes()


@contextmanager
def written(
    path: Path, camera: str, replayed: bool, trigno: VirtualTrigno | None, xsens: VirtualXsens | None
) -> Iterator[None]:
    """It goes with the devices, unless somebody has changed it."""
    host = b'host = "127.0.0.1"'
    lines = [b'simulated = "devices"' if replayed else b"simulated = true"]
    if trigno:
        lines += [
            b"trigno = {%b, command_port = %d, emg_port = %d}" % (host, trigno.command_port, trigno.emg_port)
        ]
    if xsens:
        lines += [b'xsens = {%b, listen = "127.0.0.1", port = %d, robot_x = 0}' % (host, xsens.port)]
    top, plain = b"\n".join([_HEAD, _SET, *lines, b"\n"]), _SITE.format(camera=camera).encode()
    ours = rb"(?mi)^ *(%b|%b|(simulated|trigno|xsens) *=).*\n?" % (re.escape(_HEAD), re.escape(_SET))
    replace_file(path, top + (re.sub(ours, b"", path.read_bytes()).lstrip() if is_cells(path) else plain))
    try:
        yield
    finally:
        if path.exists() and path.read_bytes() == top + plain:
            path.unlink()

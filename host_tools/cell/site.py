"""The site file that names the virtual cell's devices."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from edge.disk import replace_file
from host_tools.cell.trigno import VirtualTrigno
from host_tools.cell.xsens import VirtualXsens

_HEAD = "# The virtual cell's devices. They exist while the cell is running.\n"
_SITE = """\
# Your changes are kept, but for `simulated`, [trigno] and [xsens], which each start sets.
simulated = true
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
_TRIGNO = """
[trigno]
host = "127.0.0.1"
command_port = {0.command_port}
emg_port = {0.emg_port}
"""
_XSENS = """
[xsens]
host = "127.0.0.1"
listen = "127.0.0.1"
port = {0.port}
robot_x = 0
"""


def is_cells(path: Path) -> bool:
    return path.is_file() and path.read_bytes().startswith(_HEAD.encode())


@contextmanager
def written(
    path: Path, camera: str, replayed: bool, trigno: VirtualTrigno | None, xsens: VirtualXsens | None
) -> Iterator[None]:
    """It goes with the devices, unless somebody has changed it."""

    def for_this_run(text: str) -> bytes:
        text = re.sub(
            r"(?m)^simulated *=.*", 'simulated = "devices"' if replayed else "simulated = true", text
        )
        text = re.sub(r"(?ms)^\[(trigno|xsens)].*?(?=^\[|\Z)", "", text).rstrip() + "\n"
        return (
            text + (_TRIGNO.format(trigno) if trigno else "") + (_XSENS.format(xsens) if xsens else "")
        ).encode()

    plain = _HEAD + _SITE.format(camera=camera)
    replace_file(path, for_this_run(path.read_text() if is_cells(path) else plain))
    try:
        yield
    finally:
        if path.exists() and path.read_bytes() == for_this_run(plain):
            path.unlink()

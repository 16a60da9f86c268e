"""cotrust init"""

import json
import subprocess
import sys
from argparse import Namespace
from pathlib import Path

from edge.site import DEFAULT_STATE, BatterySite
from edge.site_file import read_site
from edge.sources.battery import read_gauge
from host_tools.board import ports
from host_tools.folders import new_file
from host_tools.sites import site_path

_SITE = """\
# What is wired where. After a change, restart the service and run cotrust doctor.
# The manual's "Deployment" has every setting.

state = {state} # recordings, profiles and the dashboard's tokens

[board] # ECG and GSR
port = {board}

[cabinet] # the RS-485 adapter
port = {cabinet}
# baud = 115200
# station = 1
# base = 0x1000

{trigno}[trigno] # EMG
{trigno}host = {host} # the Windows machine that runs the Trigno Control Utility
{trigno}left = 1 # the sensors' slots
{trigno}right = 2

{camera}[camera]
{camera}source = "picamera2"
{camera}block_mm = 40 # a block's width

{battery}[battery]
{battery}gauge = "max1704x" # or "ina219", with the number of cells in series
{battery}cells = 1

[trust]
cautious_speed = 50 # percent, whenever trust is not known well enough

[dashboard]
listen = "127.0.0.1" # "0.0.0.0" opens it to tablets, over TLS
"""
# In a process of its own, since libcamera chatters.
_CAMERAS = "from edge.sources.capture import ribbon_cameras; exit(not ribbon_cameras())"


def run(options: Namespace) -> None:
    path = site_path(options.config)
    camera = not subprocess.run([sys.executable, "-c", _CAMERAS], capture_output=True).returncode
    gauge = not isinstance(read_gauge(BatterySite("max1704x")), str)
    board = _port("board", options.port, ports.boards())
    cabinet = _port("cabinet", options.cabinet, ports.adapters())
    with new_file(path, "--config") as draft:
        draft.write_text(
            _SITE.format(
                state=_quoted((options.state or DEFAULT_STATE).absolute()),
                board=board,
                cabinet=cabinet,
                host=_quoted(options.trigno or "192.0.2.10"),
                trigno="" if options.trigno else "# ",
                camera="" if camera else "# ",
                battery="" if gauge else "# ",
            ),
            encoding="utf-8",
        )
        read_site(draft)
    for name, said in (("board", board), ("cabinet", cabinet), ("camera", camera), ("battery gauge", gauge)):
        print(f"{name:14} {said if isinstance(said, str) else 'found' if said else 'not found'}")
    print(f"Wrote {path}. Next: cotrust doctor")


def _port(role: str, given: Path | None, found: list[str]) -> str:
    """As TOML. The name that deploy.sh gives udev also fits a device that is swapped, or yet to come."""
    named = Path(f"/dev/cotrust-{role}")
    if given:
        return _quoted(given.absolute())
    if not found:
        return f"{_quoted(named)} # none was plugged in"
    if len(found) == 1:
        return _quoted(named if named.exists() else found[0])
    return f"{_quoted(found[0])} # or {', '.join(map(_quoted, found[1:]))}"


def _quoted(text: object) -> str:
    return json.dumps(str(text), ensure_ascii=False)

"""Finds boards and RS-485 adapters among the USB serial ports, and borrows the board from the service."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from serial.tools.list_ports import comports

from edge import control
from edge.errors import UserError
from edge.port import stable_name
from edge.site import Site

_MICROPYTHON = 0x2E8A, 0x0005


def boards() -> list[str]:
    return sorted(stable_name(port.device) for port in comports() if (port.vid, port.pid) == _MICROPYTHON)


def adapters() -> list[str]:
    return sorted(stable_name(port.device) for port in comports() if port.vid not in (None, _MICROPYTHON[0]))


def board_port(given: Path | None, site: Site | None) -> str | None:
    """The one named, the site's, or the only one plugged in."""
    if given:
        return stable_name(str(given)) if given.exists() else None
    if site and site.board and site.board.port.exists():
        return stable_name(str(site.board.port))
    if len(found := boards()) > 1:
        raise UserError(f"there are {len(found)} boards; pick one with --port: {', '.join(found)}")
    return found[0] if found else None


@contextmanager
def borrowed(site: Site | None, device: str) -> Iterator[None]:
    """If the site's service is running, it does without the device for so long."""
    with ExitStack() as stack:
        if site:
            stack.enter_context(control.asked(site.state, lend=device))
        yield

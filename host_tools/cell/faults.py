"""What goes wrong in the field, and how each is done to the virtual cell's devices."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from host_tools.cell.cell import Cell

_BOARD = ("usb-silent", "usb-bursts", "bit-errors", "lead-off")
# These happen in an instant, and the firmware or its watchdog has to find the way back.
ONCE = ("board-reset", "modem-manager", "chip-stuck", "chip-reset", "chip-frozen", "firmware-hung")
_TRIGNO = ("trigno-gone", "trigno-hung", "emg-silent")
_CAMERA = ("camera-gone", "camera-hung")
_LINE = ("split-frames", "echoed-frames", "other-slaves")
FAULTS = ("usb-unplugged", "usb-renamed", *_BOARD, *ONCE, *_TRIGNO, *_CAMERA, *_LINE)


@contextmanager
def injected(cell: "Cell", fault: str) -> Iterator[None]:
    board = cell.board
    device = cell.trigno if fault in _TRIGNO else cell.camera if fault in _CAMERA else cell.line
    if fault in ("usb-unplugged", "usb-renamed"):
        board.unplug()
        board.number += fault == "usb-renamed"
        yield
        board.plug()
    elif fault in _BOARD:
        board.set(faults=[fault])
        yield
        board.set(faults=[])
    elif fault in ONCE:
        if fault == "board-reset":
            board.plug()
        board.order(once=[fault], say="AT\rAT+GCAP\r~\x00x\xf0~\x03ATI\r" * (fault == "modem-manager"))
        yield
    elif device:
        device.faults = {fault}
        yield
        device.faults = set()
    else:
        yield

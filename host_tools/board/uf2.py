"""Installs MicroPython through a Pico's boot loader, which shows as a drive."""

import os
import struct
from contextlib import suppress
from pathlib import Path

from edge.errors import UserError

DOWNLOAD = "https://micropython.org/download/RPI_PICO/"
_INFO = "INFO_UF2.TXT"
_MOUNTS = ("media/*", "media/*/*", "run/media/*/*", "mnt/*", "Volumes/*")
_MAGIC = 0x0A324655, 0x9E5D5157, 0x0AB16F30
_BLOCK = struct.Struct("<2I12x3I476xI")
_FAMILIES = {"RPI-RP2": {0xE48BFF56}, "RP2350": {0xE48BFF59, 0xE48BFF5A}}
_MOST_BYTES = 32 << 20


def read(path: Path) -> tuple[bytes, set[int]]:
    """The image, and the families of chip of which it holds a whole program."""
    with path.open("rb") as file:
        image = file.read(_MOST_BYTES)
    whole = image[: len(image) - len(image) % _BLOCK.size]
    numbers: dict[tuple[int, int], set[int]] = {}
    for first, second, number, total, family, last in _BLOCK.iter_unpack(whole):
        if (first, second, last) == _MAGIC:
            numbers.setdefault((family, total), set()).add(number)
    if not (families := {family for (family, total), found in numbers.items() if len(found) == total}):
        raise UserError(f"{path} is not a whole UF2 file; download MicroPython again, from {DOWNLOAD}")
    return image, families


def find_drive(given: Path | None) -> Path | None:
    folders = [given] if given else [folder for pattern in _MOUNTS for folder in Path("/").glob(pattern)]
    if len(drives := [folder for folder in folders if _chip(folder)]) > 1:
        raise UserError(
            f"there are {len(drives)} blank boards; pick one with --drive: {', '.join(map(str, drives))}"
        )
    return drives[0] if drives else None


def install(path: Path, drive: Path) -> None:
    image, families = read(path)
    if not families & _FAMILIES[chip := _chip(drive)]:
        raise UserError(f"{path} is not for this board, an {chip}; a Pico and a Pico 2 each have their own")
    file = (drive / "micropython.uf2").open("wb", buffering=0)
    # The board restarts at the last block, and takes the drive with it. Whether it worked shows next.
    with suppress(OSError), file:
        file.write(image)
        os.fsync(file.fileno())


def _chip(folder: Path) -> str:
    with suppress(OSError):
        info = (folder / _INFO).read_text(errors="replace")
        return next((name for name in _FAMILIES if f"Board-ID: {name}" in info), "")
    return ""

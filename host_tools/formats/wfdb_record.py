"""PhysioNet's WFDB records, each channel at its own rate."""

import re
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import wfdb

from edge.errors import UserError
from edge.formats.recording import Channel, Pieces
from host_tools.formats.channels import PIECE, kind_by_name


def channels_of(path: Path) -> list[Channel]:
    path = path.absolute()  # so that the library can never take it for a URL
    try:
        header = wfdb.read_header(path)
        if not hasattr(header, "signals"):
            raise UserError(f"{path} is a record of several segments; name one segment's .hea file")
        lines = re.findall(r"^[ \t]*[^#\s].*", path.read_text(errors="ignore"), re.MULTILINE)[1:]
        if not header.signals or header.fs <= 0:
            raise ValueError("no signals, or no rate")
        channels = []
        for number, (signal, line) in enumerate(zip(header.signals, lines, strict=True)):
            name = signal.name or f"signal {number}"
            kind = kind_by_name(name)
            # WFDB makes an unstated unit mV, which skin conductance cannot have meant.
            unit = signal.units if kind != "gsr" or "/" in line.split()[2] else ""
            rate = float(header.fs * signal.samples_per_frame)
            channels.append(Channel(name, kind, rate, unit, partial(_read, path, header, number)))
    except (ValueError, IndexError, TypeError, KeyError) as error:
        raise UserError(f"{path} is not a whole WFDB header ({error}); fetch it again") from None
    return channels


def _read(path: Path, header: Any, number: int) -> Pieces:
    per_frame = header.signals[number].samples_per_frame
    frames = max(1, PIECE // max(signal.samples_per_frame for signal in header.signals))
    # A header need not give the length, and then the record is read whole.
    for first in range(0, header.n_frames or 1, frames):
        last = min(first + frames, header.n_frames) if header.n_frames else None
        try:
            piece = wfdb.read_record(path, layout="expanded", start=first, stop=last, channels=[number])
        except (ValueError, IndexError, KeyError, OSError) as error:
            raise UserError(f"{path}: its signal file is missing or cut ({error}); fetch it again") from None
        (values,) = piece.signals.values
        yield (first * per_frame + np.arange(len(values))) / (header.fs * per_frame), values

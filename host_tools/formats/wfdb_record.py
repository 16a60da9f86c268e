"""PhysioNet's WFDB records, each channel at its own rate."""

from functools import partial
from pathlib import Path

import numpy as np
import wfdb
from wfdb.io.header import parse_header_content, rx_signal

from edge.errors import UserError
from edge.formats.recording import Channel, Pieces
from host_tools.formats.channels import kind_by_name

_PIECE_SAMPLES = 1 << 17


def channels_of(header: Path) -> list[Channel]:
    # Absolute, so that the library can never take the name for a URL.
    name = str(header.absolute().with_suffix(""))
    try:
        record = wfdb.rdheader(name)
        if isinstance(record, wfdb.MultiRecord):
            raise UserError(f"{header} is a record of several segments; name one segment's .hea file")
        lines, _ = parse_header_content(header.read_text(errors="ignore"))
        channels = []
        for number, label in enumerate(record.sig_name):
            label = label or f"signal {number}"
            kind = kind_by_name(label)
            # WFDB makes an unstated unit mV, which skin conductance cannot have meant.
            unit = (
                record.units[number] if kind != "gsr" or rx_signal.match(lines[1 + number])["units"] else ""
            )
            rate = float(record.fs * record.samps_per_frame[number])
            channels.append(Channel(label, kind, rate, unit, partial(_read, name, record, number)))
    except (ValueError, IndexError, TypeError, KeyError) as error:
        raise UserError(f"{header} is not a WFDB header with signals ({error}); fetch it again") from None
    return channels


def _read(name: str, header: wfdb.Record, number: int) -> Pieces:
    per_frame = header.samps_per_frame[number]
    frames = max(1, _PIECE_SAMPLES // max(header.samps_per_frame))
    # A header need not give the length, and then the record is read whole.
    for first in range(0, header.sig_len or 1, frames):
        last = min(first + frames, header.sig_len) if header.sig_len else None
        try:
            piece = wfdb.rdrecord(name, first, last, [number], smooth_frames=False)
        except (ValueError, IndexError, KeyError, OSError) as error:
            raise UserError(
                f"{name}: its signal file is missing or cut short ({error}); fetch it again"
            ) from None
        values = piece.e_p_signal[0]
        yield (first * per_frame + np.arange(len(values))) / (header.fs * per_frame), values

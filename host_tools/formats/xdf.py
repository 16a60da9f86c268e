"""Lab Streaming Layer's XDF files, with their streams on one clock. The library reads a file whole."""

import logging
import struct
from functools import partial
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import ParseError

import numpy as np
import pyxdf

from edge.errors import UserError
from edge.events import Floats
from edge.formats.recording import Channel, Pieces
from host_tools.formats.channels import PIECE, kind_by_name


def channels_of(path: Path) -> list[Channel]:
    logging.getLogger("pyxdf").setLevel(logging.CRITICAL)
    try:
        streams, _ = pyxdf.load_xdf(path)
    except (OSError, ValueError, EOFError, KeyError, RuntimeError, struct.error, ParseError) as error:
        raise UserError(f"{path} is not a whole XDF file ({error}); copy it again") from None
    channels = []
    for stream in streams:
        info = stream["info"]
        if _text(info, "channel_format") == "string" or not len(stream["time_stamps"]):
            continue
        name, count = _text(info, "name"), stream["time_series"].shape[1]
        described = _child(_child(info, "desc"), "channels").get("channel", [])
        rate = float(_text(info, "nominal_srate") or 0) or float(info["effective_srate"]) or np.nan
        times = np.maximum.accumulate(stream["time_stamps"])
        for at in range(count):
            about = (described[at] if at < len(described) else None) or {}
            label = _text(about, "label")
            # The stream's type says what a channel is only where the channel does not say itself.
            kind = kind_by_name(label) or kind_by_name(_text(about, "type") or _text(info, "type"))
            full = f"{name}: {label or at + 1}" if label or count > 1 else name
            channels.append(
                Channel(
                    full,
                    kind,
                    rate,
                    _text(about, "unit"),
                    partial(_read, times, stream["time_series"][:, at]),
                )
            )
    return channels


def _child(node: dict[str, Any], name: str) -> Any:
    return (node.get(name) or [None])[0] or {}


def _text(node: dict[str, Any], name: str) -> str:
    return str(_child(node, name) or "")


def _read(times: Floats, values: Floats) -> Pieces:
    for first in range(0, len(times), PIECE):
        yield times[first : first + PIECE], values[first : first + PIECE].astype(np.float64)

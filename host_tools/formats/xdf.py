"""Lab Streaming Layer's XDF files, with their streams on one clock."""

import zlib
from collections import defaultdict
from collections.abc import Callable
from functools import cache, partial
from gzip import BadGzipFile
from pathlib import Path
from xml.etree.ElementTree import Element, ParseError, fromstring

import numpy as np

from edge.errors import UserError
from edge.formats.recording import Channel, Pieces
from host_tools.formats.channels import kind_by_name
from host_tools.formats.xdf_chunks import FOOTER, HEADER, OFFSET, chunks, samples
from host_tools.formats.xdf_clock import Clock

_KINDS = {"float32": "<f4", "double64": "<f8", "int8": "i1", "int16": "<i2", "int32": "<i4", "int64": "<i8"}


def channels_of(path: Path) -> list[Channel]:
    parts: dict[int, dict[int, list[bytes]]] = defaultdict(lambda: defaultdict(list))
    try:
        for tag, stream, content in chunks(path, (HEADER, OFFSET, FOOTER)):
            parts[stream][tag].append(content)
        found = [
            each for stream, own in parts.items() if own[HEADER] for each in _channels(path, stream, own)
        ]
        if not found:
            raise ValueError("no stream in it has numbers")
        return found
    except (ValueError, KeyError, ParseError, EOFError, BadGzipFile, zlib.error) as error:
        raise UserError(f"{path} is not a whole XDF file ({error}); copy it again") from None


def _channels(path: Path, stream: int, parts: dict[int, list[bytes]]) -> list[Channel]:
    info = fromstring(parts[HEADER][0].decode(errors="replace"))
    if (form := info.findtext("channel_format", "")) == "string":
        return []
    name, count = info.findtext("name", ""), int(info.findtext("channel_count", ""))
    rate = float(info.findtext("nominal_srate") or 0)
    raw = partial(samples, path, stream, np.dtype(_KINDS[form]), count, 1 / rate if rate > 0 else 0)
    if count < 1 or not next(raw(0), None):
        return []
    even = rate > 0 and info.findtext("desc/synchronization/can_drop_samples", "").lower() != "true"
    clock = cache(lambda: Clock(raw(0), rate, even, parts[OFFSET], parts[FOOTER]))
    described, channels = info.findall("desc/channels/channel"), []
    for at in range(count):
        about = described[at] if at < len(described) else Element("channel")
        label = about.findtext("label", "")
        # The stream's type says what a channel is only where the channel does not say itself.
        kind = kind_by_name(label) or kind_by_name(about.findtext("type") or info.findtext("type", ""))
        full = f"{name}: {label or at + 1}" if label or count > 1 else name
        read = partial(_read, clock, partial(raw, at))
        channels.append(
            Channel(full, kind, rate or np.nan, about.findtext("unit", ""), read, lambda: clock().count)
        )
    return channels


def _read(clock: Callable[[], Clock], raw: Callable[[], Pieces]) -> Pieces:
    return clock().timed(raw())

"""Writes a recording: the pipeline's settings and input, the estimates, and where it all came from."""

import json
from collections import deque
from collections.abc import Iterable
from dataclasses import asdict
from typing import BinaryIO

from mcap.writer import IndexType, Writer

from edge import events as ev
from edge.formats import mcap_codec as codec
from edge.formats.recording import About


class RecordingWriter:
    def __init__(self, file: BinaryIO, about: About, settings: ev.Settings, indexed: bool = True) -> None:
        """An index stays in memory to the end, and grows by 5 MB an hour with a flush every half second."""
        self._writer = Writer(file, index_types=IndexType.ALL if indexed else IndexType.METADATA)
        if not indexed:  # the library gathers one even when it will not write it
            vars(self._writer)["_Writer__chunk_indices"] = deque(maxlen=0)
        self._writer.start(library="cotrust")
        self._writer.add_metadata(
            codec.METADATA, {"format": str(codec.FORMAT), "about": json.dumps(asdict(about))}
        )
        self._channels: dict[str, int] = {}
        self._runs: dict[str, list[ev.Samples]] = {}
        self._start = self._now = settings.t
        self._start_ns = round(about.started * 1e9)
        self._add(*codec.encode(settings))

    def write(self, events: Iterable[ev.Event]) -> None:
        for event in events:
            # A rating is dated back to what it rates, but the file's own times never run backwards.
            self._now = max(self._now, event.t)
            if isinstance(event, ev.Samples):
                self._runs.setdefault(event.source, []).append(event)
                continue
            if isinstance(event, ev.Tick | ev.Stream):  # the only events whose order among samples matters
                self._add_samples()
            self._add(*codec.encode(event))

    def flush(self) -> None:
        """Hand all of it to the file. Until then the library keeps it in memory."""
        self._add_samples()
        self._writer.flush()

    def finish(self) -> None:
        self._add_samples()
        self._writer.finish()

    def _add_samples(self) -> None:
        for runs in self._runs.values():
            self._add(*codec.encode_samples(runs))
        self._runs = {}

    def _add(self, topic: str, data: bytes) -> None:
        if topic not in self._channels:
            name = "cotrust" + topic.replace("/", ".")
            schema = self._writer.register_schema(name, "jsonschema", codec.schema(topic, data))
            self._channels[topic] = self._writer.register_channel(topic, "json", schema)
        at = self._start_ns + round((self._now - self._start) * 1e9)
        self._writer.add_message(self._channels[topic], at, data, at)

"""Events as a recording's JSON messages, and back. docs/formats.md lists the topics."""

import typing
from collections.abc import Iterator
from dataclasses import fields
from typing import Any

import numpy as np
import orjson

from edge import events as ev

FORMAT = 1
METADATA = "cotrust"

# Those that are a message each, just as they stand.
_PLAIN: dict[str, Any] = {
    f"/{kind.__name__.lower()}": kind
    for kind in (ev.Settings, *typing.get_args(ev.Event))
    if kind not in (ev.Samples, ev.Signal, ev.Sent)
}
_COLUMNS = {"board": ("ecg", "gsr", "flags"), "trigno": ("left", "right")}
SENT = "/trust"
SIGNAL = "/signal/"
_JSON_TYPES = {float: "number", int: "integer", str: "string", bool: "boolean", dict: "object"}


def encode(event: ev.Event | ev.Settings) -> tuple[str, bytes]:
    """Its topic and its message."""
    if isinstance(event, ev.Sent):
        return SENT, event.line.encode()
    if not isinstance(event, ev.Signal):
        return f"/{type(event).__name__.lower()}", _dumps(event)
    message = {"t": event.t, "rate": event.rate, "values": np.ascontiguousarray(event.values, np.float32)}
    first, last = event.times[[0, -1]].tolist()
    # Evenly spaced times would take as much room as the values, and two of them say it all.
    even = np.abs(np.linspace(first, last, len(event.times)) - event.times).max() <= 1.01e-6
    times = np.array([first, last]) if even else np.ascontiguousarray(event.times)
    return SIGNAL + event.channel, _dumps(message | {"times": times})


def encode_samples(runs: list[ev.Samples]) -> tuple[str, bytes]:
    """One device's arrivals during one step. A message for each would be mostly overhead."""
    columns = np.concatenate([run.rows for run in runs]).T.copy()
    message = {
        "t": [run.t for run in runs],
        "counter": [run.counter for run in runs],
        "count": [len(run.rows) for run in runs],
        **dict(zip(_COLUMNS[runs[0].source], columns, strict=True)),
    }
    return f"/{runs[0].source}", _dumps(message)


def decode(topic: str, data: bytes, t: float) -> Iterator[ev.Event | ev.Settings]:
    """Nothing for a topic that is not ours. `t` is for a message that has no time of its own."""
    if topic == SENT:
        yield ev.Sent(t, data.decode())
    elif kind := _PLAIN.get(topic):
        yield kind(**orjson.loads(data))
    elif columns := _COLUMNS.get(topic[1:]):
        message, start = orjson.loads(data), 0
        rows = np.array([message[column] for column in columns], np.int32).T
        for arrival, counter, count in zip(message["t"], message["counter"], message["count"], strict=True):
            yield ev.Samples(arrival, topic[1:], counter, rows[start : start + count])
            start += count
    elif topic.startswith(SIGNAL):
        message = orjson.loads(data)
        values, times = np.array(message["values"], np.float32), np.array(message["times"], np.float64)
        if len(times) != len(values):
            times = np.linspace(times[0], times[1], len(values))
        yield ev.Signal(message["t"], topic.removeprefix(SIGNAL), message["rate"], times, values)


def schema(topic: str, message: bytes) -> bytes:
    """A JSON schema, by which Foxglove offers the fields. Ours follow the types, the others an example."""
    numbers = {"type": "array", "items": {"type": "number"}}
    if kind := _PLAIN.get(topic):
        types = {key.name: typing.get_origin(key.type) or key.type for key in fields(kind)}
    else:
        types = {
            name: float if type(value) is int else type(value)
            for name, value in orjson.loads(message).items()
        }
    properties = {
        name: {"type": _JSON_TYPES[of]} if of in _JSON_TYPES else numbers for name, of in types.items()
    }
    for name in properties.keys() & {"inputs", "sensors"}:
        properties[name] = {"type": "array", "items": {"type": "string"}}
    for name in properties.keys() & {"vacated", "box", "blocks"}:
        if kind not in (ev.Settings, None):
            del properties[name]  # Foxglove has no type for a list of lists, nor for null
    return _dumps({"type": "object", "properties": properties})


def _dumps(message: object) -> bytes:
    return orjson.dumps(message, option=orjson.OPT_SERIALIZE_NUMPY)

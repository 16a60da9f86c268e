"""Each stage of the service by itself, with warm caches, on its usual input and on ten times as much."""

import io
import time
from collections.abc import Callable, Iterable
from functools import partial
from itertools import cycle
from typing import TypeVar

import numpy as np
from PIL import Image

from edge import bundle
from edge import events as ev
from edge.formats.mcap_writer import RecordingWriter
from edge.formats.recording import About
from edge.models import SHIPPED
from edge.outputs.modbus import Slave
from edge.outputs.registers import Registers
from edge.runtime import Model
from edge.sources.board import BoardProtocol
from edge.sources.trigno_protocol import SLOTS
from edge.sources.trigno_protocol import Rows as TrignoRows
from edge.tower.eye import Eye
from edge.tower.measure import measure
from edge.tower.tracker import Tower
from edge.trust.estimator import Estimator
from edge.trust.inputs import model_inputs
from edge.windows import STEP_S, Window, Windower
from firmware import wire
from host_tools.bench import Rows, inputs, rivals
from host_tools.bench.links import greeting
from host_tools.bench.master import READ
from host_tools.bench.timing import beside, installed, median_ms
from host_tools.cell.camera import ROOM, VIEW
from host_tools.sim.construction import BLOCK_MM, Block
from host_tools.sim.picture.scene import Scene

_SECONDS = 120  # so that the minute of context is full for half of it
_STEPS = round(_SECONDS / STEP_S)
_CONTEXT_S = {"ecg": 60, "gsr": 60, "emg_left": 0.216, "emg_right": 0.216}
Item = TypeVar("Item")


def stages() -> Rows:
    for faster in (1, 10):
        yield from _signals(faster, "" if faster == 1 else ", ten times the rates")
    yield from _trust()
    slave, request = Slave(Registers(50), 1, 0x1000), READ[0]
    for name, data in (("a Modbus request", request), ("ten at once", 10 * request)):
        yield name, *_ms(partial(slave.receive, data, 0.0))
    for larger, name in ((2, "1280 × 960"), (6.3, "ten times the pixels")):
        yield from _camera(larger, name)
    for count in (10, 100):
        faces = [
            (40.0 * (at % 10), -40.0 * (at // 10), 40.0 * (at % 10) + 40, 40 - 40.0 * (at // 10))
            for at in range(count)
        ]
        tower, look = Tower(BLOCK_MM, count), ev.Detections(0, 0, [ev.Sighting(face, face) for face in faces])
        yield f"tracking, a look at {count} blocks", *_ms(partial(tower.see, look, 200.0), 20)


def _signals(faster: int, name: str) -> Rows:
    """A step's share of each, so that what is done only once a second counts too."""
    events = list(inputs.live_events(_SECONDS, faster))
    runs = [event for event in events if isinstance(event, ev.Samples)]
    frames = [
        b"".join(
            wire.pack(wire.SAMPLE, at, ecg << 8, gsr)
            for at, (ecg, gsr, _) in enumerate(run.rows.tolist(), run.counter)
        )
        for run in runs
        if run.source == "board"
    ]
    packets = [
        np.full((len(run.rows), SLOTS), 1e-4, "<f4").tobytes() for run in runs if run.source == "trigno"
    ]

    def board() -> Callable[[bytes], object]:
        (protocol := BoardProtocol()).receive(greeting(protocol.start()), 0)
        return partial(protocol.receive, t=0)

    def recorder() -> Callable[[list[ev.Event]], object]:
        writer = RecordingWriter(io.BytesIO(), About(), inputs.SETTINGS, indexed=False)

        def record(batch: list[ev.Event]) -> None:
            writer.write(batch)
            writer.flush()

        return record

    yield f"a step: the board's frames{name}", _a_step(board, frames), "ms"
    trigno = partial(TrignoRows, {1: 1, 2: 2}, 1, 2, 1)
    yield f"a step: Trigno's rows{name}", _a_step(lambda: partial(trigno().receive, t=0), packets), "ms"
    ours = _a_step(lambda: Windower(inputs.SETTINGS).feed, events)
    yield (what := f"a step: signal processing{name}"), ours, "ms"
    if installed("neurokit2"):
        context = {
            channel: inputs.signal(channel, seconds, faster) for channel, seconds in _CONTEXT_S.items()
        }
        rates = {channel: faster * rate for channel, rate in inputs.RATES.items()}
        yield beside(what, "NeuroKit2", _ms(partial(rivals.neurokit, context, rates), 30)[0], ours, "ms")
    each = 4 * len(events) // _STEPS
    batches = [events[at : at + each] for at in range(0, len(events), each)]
    yield f"a step: recording, but for the disk{name}", _a_step(recorder, batches), "ms"


def _trust() -> Rows:
    windower, default = Windower(inputs.SETTINGS), bundle.load("trust")
    windows = [window for event in inputs.live_events(_SECONDS) for window in windower.feed(event)]
    costs = {}
    for name, trust in (("default", default), ("published", bundle.load("trust", SHIPPED / "pptp"))):
        costs[name] = _a_step(partial(_estimating, trust), windows)
        yield f"a step: the {name} model, belief and advice", costs[name], "ms"
    if (path := SHIPPED / "pptp" / bundle.REFERENCE).exists():  # only a clone has it
        theirs, _ = _ms(partial(Model(path), model_inputs(windows[-1])))
        yield beside("the default, with belief and advice", "PPTP in float", theirs, costs["default"], "ms")


def _estimating(trust: bundle.Bundle) -> Callable[[Window], object]:
    estimator = Estimator(inputs.SETTINGS, trust)
    return lambda window: estimator.step(window, window.t)


def _camera(larger: float, name: str) -> Rows:
    scene, model = Scene(VIEW, np.random.default_rng(ROOM)), bundle.load("detector").model
    drawn = scene.draw(scene.stacked([Block(2.0 * (layer % 3), layer) for layer in range(1, 9)]))[0]
    pixels = np.asarray(drawn.resize((round(larger * drawn.width), round(larger * drawn.height)))).clip(
        0, 250
    )
    takes = cycle([Image.fromarray(pixels + noise).convert("RGBX") for noise in range(3)])
    eye = Eye(model, BLOCK_MM)
    yield f"a frame of {name}, with no change", *_ms(lambda: eye.watch(next(takes), 0.0), 40)
    yield f"a frame of {name}, to its blocks", *_ms(lambda: measure(model, next(takes).convert("RGB")), 20)


def _a_step(make: Callable[[], Callable[[Item], object]], items: Iterable[Item]) -> float:
    """Milliseconds, in the middle one of three runs."""
    times = []
    for _ in range(3):
        take, start = make(), time.perf_counter()
        for item in items:
            take(item)
        times.append(1000 * (time.perf_counter() - start) / _STEPS)
    return sorted(times)[1]


def _ms(job: Callable[[], object], rounds: int = 200) -> tuple[float, str]:
    return median_ms(job, rounds=rounds)[0], "ms"

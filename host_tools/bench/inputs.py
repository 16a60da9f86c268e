"""A simulated person's signals, in each form that a benchmark needs."""

from collections.abc import Iterator
from itertools import islice
from pathlib import Path

import numpy as np

from edge import events as ev
from edge.events import Floats
from edge.formats import csv_folder, csv_writer
from edge.formats.mcap_writer import RecordingWriter
from edge.formats.recording import About, Pieces
from edge.signals.track import SHAPES
from edge.sources.trigno_protocol import MV_PER_COUNT
from edge.trust.estimate import Estimate
from edge.windows import EARLY_S, STEP_S
from firmware import wire
from host_tools.formats import xdf_chunks as xdf
from host_tools.sim.body import Body

# Nothing was tuned on this person.
_BODY = Body((4711,), lambda _: 4.0)
RATES = {channel: rate for channel, (rate, _) in SHAPES.items()}
SETTINGS = ev.Settings(inputs=("ecg", "gsr", "emg"))
_ECG_MV = 403.333 / (2**23 - 1)
# When a step's samples are read, from its end: what has waited, the board's next, and Trigno's.
_READS = ((-EARLY_S, ("board", "trigno")), (0.003, ("board",)), (0.009, ("trigno",)))
_LOOP_S = 120  # longer recordings repeat


def pieces(channel: str, rate: float) -> Pieces:
    if channel.startswith("emg"):
        return _BODY.emg(rate, channel == "emg_right")
    return _BODY.ecg(rate) if channel == "ecg" else _BODY.gsr(rate)


def signal(channel: str, seconds: float, faster: int = 1) -> Floats:
    rate = RATES[channel] * faster
    loop = np.concatenate([values for _, values in islice(pieces(channel, rate), _LOOP_S // 2)])
    return np.resize(loop, round(seconds * rate))


def live_events(seconds: float, faster: int = 1) -> Iterator[ev.Event]:
    """As the service feeds them, from devices that are so many times `faster` than ours."""
    mv, us, left, right = (signal(channel, _LOOP_S, faster) for channel in SHAPES)
    board = [mv / _ECG_MV, wire.GSR_FULL_SCALE * (50 - us) / (100 + 2 * us), 0 * mv]
    devices = {
        "board": (np.column_stack(board).round().astype(np.int32), faster * RATES["ecg"], _ECG_MV),
        "trigno": (
            (np.c_[left, right] / MV_PER_COUNT).round().astype(np.int32),
            faster * RATES["emg_left"],
            MV_PER_COUNT,
        ),
    }
    yield from (ev.Stream(0.0, name, rate, scale) for name, (_, rate, scale) in devices.items())
    read = dict.fromkeys(devices, 0)
    for step in range(1, round(seconds / STEP_S)):
        for since, names in _READS:
            t = round(step * STEP_S + since, 6)
            for name in names:
                rows, rate, _ = devices[name]
                first, read[name] = read[name], int(t * rate) + 1
                yield ev.Samples(t, name, first, rows.take(range(first, read[name]), 0, mode="wrap"))
        yield ev.Tick(t)
        yield ev.Sent(t, Estimate(t, 50, True).to_json())
        yield ev.Context(t, dict.fromkeys(ev.CONTEXT, 1))


def write_live(path: Path, minutes: float) -> Path:
    """A recording as the service makes it, with a chunk for every four steps."""
    with path.open("xb") as file:
        writer, batch = RecordingWriter(file, About("bench", "simulated"), SETTINGS, indexed=False), []
        for event in live_events(60 * minutes):
            batch.append(event)
            if isinstance(event, ev.Context) and round(event.t / STEP_S) % 4 == 0:
                writer.write(batch)
                writer.flush()
                batch = []
        writer.finish()
    return path


def write_csv(folder: Path, minutes: float) -> Path:
    folder.mkdir()
    for kind, columns in csv_folder.SIGNALS.items():
        together = zip(*(pieces(channel, RATES[channel]) for channel in columns.values()), strict=True)
        rows = (np.column_stack([each[0][0], *(values for _, values in each)]) for each in together)
        csv_writer.write_signal(folder, kind, islice(rows, round(30 * minutes)))
    return folder


def write_edf(path: Path, minutes: float) -> Path:
    from pyedflib import highlevel

    about = {"ECG": ("ecg", "mV", 20), "GSR": ("gsr", "uS", 30), "EMG left": ("emg_left", "mV", 2)}
    about["EMG right"] = "emg_right", "mV", 2
    headers = [
        highlevel.make_signal_header(name, unit, round(RATES[channel]), -most, most)
        for name, (channel, unit, most) in about.items()
    ]
    signals = [
        signal(channel, 60 * minutes)[: round(60 * minutes) * round(RATES[channel])]
        for channel, _, _ in about.values()
    ]
    highlevel.write_edf(str(path), signals, headers)
    return path


def write_xdf(path: Path, minutes: float) -> Path:
    """As LabRecorder does: each stream's samples twice a second, and its clock's offset every five."""
    streams = {"ECG": ("mV", ["ecg"]), "GSR": ("uS", ["gsr"]), "EMG": ("mV", ["emg_left", "emg_right"])}
    loops = [np.column_stack([signal(name, _LOOP_S) for name in names]) for _, names in streams.values()]
    rates = [RATES[names[0]] for _, names in streams.values()]
    with path.open("xb") as file:
        file.write(xdf.MAGIC)
        for number, (kind, (unit, names)) in enumerate(streams.items()):
            channels = "".join(
                f"<channel><label>{name}</label><unit>{unit}</unit></channel>" for name in names
            )
            about = (
                f"<info><name>{kind}</name><type>{kind}</type><channel_count>{len(names)}</channel_count>"
                f"<nominal_srate>{rates[number]}</nominal_srate><channel_format>float32</channel_format>"
                f"<desc><channels>{channels}</channels></desc></info>"
            )
            file.write(xdf.chunk(xdf.HEADER, number, about.encode()))
        for half in range(round(120 * minutes)):
            for number, (loop, rate) in enumerate(zip(loops, rates, strict=True)):
                at = np.arange(int(half / 2 * rate), int((half + 1) / 2 * rate))
                file.write(xdf.samples_chunk(number, at / rate, loop[at % len(loop)].astype("<f4")))
                if half % 10 == 0:
                    file.write(xdf.chunk(xdf.OFFSET, number, np.array([half / 2, 0], "<f8").tobytes()))
    return path

"""Commands over files, short and long, each run as a user would run it."""

import os
import subprocess
import sys
import tempfile
import time
from itertools import islice
from pathlib import Path

import numpy as np

from edge.errors import UserError
from edge.formats import csv_folder
from edge.signals.track import SHAPES
from host_tools.bench import Rows
from host_tools.sim.body import Body


def replay() -> Rows:
    for minutes in (3, 30):
        with tempfile.TemporaryDirectory() as scratch:
            seconds, _ = _timed("replay", _signals(Path(scratch), minutes))
        yield f"{minutes} minutes of CSV", 60 * minutes / seconds, "times real time"


def convert() -> Rows:
    """It needs 4 GB of scratch space."""
    taken = {}
    for hours in (1, 10):
        with tempfile.TemporaryDirectory() as scratch:
            source, middle = _signals(Path(scratch), 60 * hours), Path(scratch, "middle.mcap")
            for way, arguments in (
                ("CSV to MCAP", (source, middle)),
                ("MCAP to CSV", (middle, Path(scratch, "back"))),
            ):
                taken[way, hours], peak = _timed("convert", arguments[0], "--out", arguments[1])
                yield f"{way}, {hours} h", taken[way, hours], "s"
                yield f"{way}, {hours} h, peak memory", peak, "MB"
                if hours > 1:
                    yield f"{way}, {hours} h against 1 h", taken[way, hours] / taken[way, 1], "times as long"
            yield f"converted recording, {hours} h", middle.stat().st_size / hours / 1e6, "MB an hour"


def _signals(scratch: Path, minutes: int) -> Path:
    """A CSV folder with a simulated person's ECG, GSR and EMG."""
    (folder := scratch / "signals").mkdir()
    body, rate = Body((0,), lambda _: 4.0), SHAPES["emg_left"][0]
    for kind, channels in (
        ("ecg", [body.ecg(125)]),
        ("gsr", [body.gsr(125)]),
        ("emg", [body.emg(rate, 0), body.emg(rate, 1)]),
    ):
        pieces = islice(zip(*channels, strict=True), 30 * minutes)
        csv_folder.write_signal(
            folder, kind, (np.column_stack([row[0][0], *(v for _, v in row)]) for row in pieces)
        )
    return folder


def _timed(*arguments: object) -> tuple[float, float]:
    """Seconds, and peak memory in MB."""
    start = time.perf_counter()
    with subprocess.Popen(
        [sys.executable, "-m", "host_tools.cli", *map(str, arguments)], stdout=subprocess.DEVNULL
    ) as child:
        _, status, usage = os.wait4(child.pid, 0)
    if status:
        raise UserError(f"cotrust {arguments[0]} failed; see above")
    return time.perf_counter() - start, usage.ru_maxrss * 1024 / 1e6

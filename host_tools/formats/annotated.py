"""PhysioNet's annotated ECG and its noise records, for the heartbeat network."""

from pathlib import Path

import numpy as np
import wfdb
from scipy.signal import resample_poly

from edge.errors import UserError
from edge.events import Floats

_BEAT_MARKS = set("NLRBAaJSVrFejnE/fQ?")


def headers(folder: Path) -> list[Path]:
    found = [path.with_suffix(".hea") for path in sorted(folder.glob("*.atr"))]
    if not found:
        raise UserError(
            f"{folder} holds no annotated records; name the folder that has mitdb/ and nstdb/ in it"
        )
    return found


def beat_times(header: Path) -> Floats:
    marks = wfdb.rdann(str(header.absolute().with_suffix("")), "atr")
    return marks.sample[[symbol in _BEAT_MARKS for symbol in marks.symbol]] / wfdb.read_header(header).fs


def leads_at_500_hz(header: Path) -> list[Floats]:
    record = wfdb.read_record(header.absolute(), layout="expanded")
    return [
        resample_poly(lead, 500, round(record.metadata.fs)).astype(np.float32)
        for lead in record.signals.values
    ]


def noises(folder: Path) -> list[Floats]:
    """Each of about unit size. None holds a sample of the noise in the stress test's first lead."""
    (tested, other), muscle, wander = (leads_at_500_hz(folder / f"{name}.hea") for name in ("em", "ma", "bw"))
    # That takes its noise from the same times of `em`: after five minutes, two in every four.
    spells = [(0, 300), *((start, start + 120) for start in range(420, 1700, 240))]
    unused = [tested[500 * (start + 1) : 500 * (end - 1)] for start, end in spells]
    return [
        (noise - noise.mean()) / noise.std()
        for noise in (unused[0], *unused, *[other] * 4, *muscle, wander[0])
    ]

"""Figures on real recordings, from the folder named in COTRUST_DATA."""

import os
import tempfile
from pathlib import Path

import numpy as np
from scipy.signal import butter, find_peaks, sosfiltfilt

from edge import events as ev
from edge.errors import UserError
from edge.events import Floats
from edge.formats import csv_writer
from edge.formats.recording import About, Mark, Recording
from edge.formats.study import read_study
from edge.signals.features import NAMES
from edge.windows import MEASURE_EVERY
from host_tools.bench import Rows
from host_tools.commands.replay import beat_times
from host_tools.formats import annotated
from host_tools.formats.channels import Choices
from host_tools.formats.files import open_recording
from host_tools.sim.cohort import write_cohort

_MATCH_S = 0.15
_MAUS_HZ = 256
_LOW_LOAD = (0, 5)  # the columns of the two 0-back trials


def beats() -> Rows:
    """The shipped network has been trained on all of mitdb's people but one, so only nstdb is unseen."""
    for name in ("mitdb", "nstdb"):
        hits, found, true = np.sum([beat_counts(path) for path in annotated.headers(_data() / name)], 0)
        yield f"F1 over {name}", 200 * hits / (found + true), "%"


def beat_counts(header: Path) -> tuple[int, int, int]:
    """How many beats match, were found, and are annotated. Each matches at most one other."""
    found, true = list(beat_times(open_recording(header, Choices()))), annotated.beat_times(header).tolist()
    hits = a = b = 0
    while a < len(found) and b < len(true):
        match = abs(found[a] - true[b]) <= _MATCH_S
        hits, a, b = hits + match, a + (match or found[a] < true[b]), b + (match or found[a] > true[b])
    return hits, len(found), len(true)


def maus() -> Rows:
    from export import evaluate
    from export.dataset import examples
    from export.fit import RECIPES, learner

    with tempfile.TemporaryDirectory() as folder:
        write_maus(_data() / "maus", Path(folder))
        all_ = examples(read_study(Path(folder))[0])
    split = evaluate.person_folds(all_, None, 0)
    seven = evaluate.out_of_fold(all_, learner(RECIPES["default"], 0), split)[""]
    result = evaluate.beside_baselines(all_, {"default": evaluate.through_filter(all_, seven, split)}, split)
    for name, scores in result["models"].items():
        low, high = scores["intervals"]["balanced3"]
        yield f"balanced accuracy, {name}", scores["balanced3"], f"({low:.2f} to {high:.2f})"


def write_maus(source: Path, out: Path) -> None:
    """As a study, with low workload for high trust. Trials are shuffled, so their order says nothing."""
    for folder in sorted(path.parent for path in source.glob("Data/Raw_data/*/inf_gsr.csv.gz")):
        rest, gsr, ppg = (
            np.genfromtxt(folder / f"inf_{name}.csv.gz", delimiter=",", skip_header=1)
            for name in ("resting", "gsr", "ppg")
        )
        trials = np.random.default_rng(int(folder.name)).permutation(6).tolist()
        pieces: list[Floats] = []
        marks: list[Mark] = []
        for number, (us, pulse) in enumerate(
            [(rest[:, 2], rest[:, 1]), *((gsr[:, at], ppg[:, at]) for at in trials)]
        ):
            start = 380.0 * number  # far enough apart for one's context to be gone by the next
            pieces.append(np.c_[start + np.arange(len(us)) / _MAUS_HZ, us])
            end = float(pieces[-1][-1, 0])
            marks += [ev.Phase(start, "task", str(number)) if number else ev.Phase(start, "rest")]
            marks += [
                ev.Beat(start + t) for t in _pulses(np.nan_to_num(pulse, nan=np.nanmean(pulse))).tolist()
            ]
            marks += [ev.Rating(end, 6 if trials[number - 1] in _LOW_LOAD else 2)] * bool(number) + [
                ev.Phase(end, "prep")
            ]
        (out / folder.name).mkdir()
        csv_writer.write_signal(out / folder.name, "gsr", pieces)
        csv_writer.write_marks(out / folder.name, marks, About(folder.name, "proxy"), has_blocks=False)


def realism() -> Rows:
    """Each feature's median, its spread between people and its spread within one, during tasks."""
    shown = {
        "heart_rate_60s": "bpm",
        "heart_rmssd_60s": "ms",
        "skin_tonic_60s": "µS",
        "skin_phasic_60s": "µS/s",
    }
    with tempfile.TemporaryDirectory() as real, tempfile.TemporaryDirectory() as simulated:
        write_maus(_data() / "maus", Path(real))
        write_cohort(Path(simulated), people=10, seed=4711)
        studies = {
            name: [_features(each) for each in read_study(Path(folder))[0]]
            for name, folder in (("MAUS", real), ("simulated", simulated))
        }
    for feature, unit in shown.items():
        for name, people in studies.items():
            logs = [rows[:, NAMES.index(feature)] for rows in people]
            means, within = [np.nanmean(own) for own in logs], np.mean([np.nanstd(own) for own in logs])
            yield (
                f"{feature}, {name}",
                float(np.exp(np.median(means))),
                f"{unit}; × {np.exp(np.std(means)):.2f} between, × {np.exp(within):.2f} within",
            )


def _features(recording: Recording) -> Floats:
    return np.array(
        [window.features for _, window in recording.windows(MEASURE_EVERY) if window.phase == "task"]
    )


def _pulses(ppg: Floats) -> Floats:
    """Seconds of each pulse's steepest rise."""
    slope = np.gradient(sosfiltfilt(butter(2, (0.7, 8), "bandpass", fs=_MAUS_HZ, output="sos"), ppg))
    size = np.sqrt(np.convolve(slope**2, np.ones(3 * _MAUS_HZ) / (3 * _MAUS_HZ), "same"))
    return find_peaks(slope / (size + 1e-9), height=1.2, distance=0.38 * _MAUS_HZ)[0] / _MAUS_HZ


def _data() -> Path:
    if not os.environ.get("COTRUST_DATA"):
        raise UserError(
            "this needs real recordings; name the folder with mitdb/, nstdb/ and maus/ in COTRUST_DATA"
        )
    return Path(os.environ["COTRUST_DATA"])

import numpy as np
import pytest
import wfdb

from edge.errors import UserError
from host_tools.formats.channels import Choices
from host_tools.formats.files import open_recording
from tests.support import json_lines, pulses

T = np.arange(2000) / 250


def record(folder, **channels):
    units, signals = zip(*channels.values(), strict=True)
    wfdb.wrsamp(
        "r",
        250,
        list(units),
        list(channels),
        np.column_stack(signals),
        fmt=["16"] * len(units),
        write_dir=str(folder),
    )
    return folder / "r.hea"


def first(recording, role):
    return next(recording.inputs[role].read())[1]


@pytest.mark.parametrize("name", ["r", "r.hea", "r.dat"])
def test_units_are_converted(tmp_path, name):
    record(tmp_path, EKG=("uV", 1000 * pulses(T)), EDA=("kOhm", 200 + T))
    recording = open_recording(tmp_path / name, Choices())
    assert first(recording, "ecg") == pytest.approx(pulses(T), abs=1e-3)
    assert first(recording, "gsr") == pytest.approx(1000 / (200 + T), abs=1e-3)


def test_lead_ii_is_preferred_wherever_it_is(tmp_path):
    path = record(tmp_path, V5=("mV", T), MLII=("mV", -T))
    assert open_recording(path, Choices()).inputs["ecg"].name == "MLII"
    assert open_recording(path, Choices([("ecg", "v5")])).inputs["ecg"].name == "V5"


@pytest.mark.parametrize(
    ("channels", "said", "choices"),
    [
        (
            {"GSR a": ("uS", T), "GSR b": ("uS", T)},
            'pick with --channel "gsr=NAME"',
            Choices([("gsr", "GSR b")]),
        ),
        ({"GSR": ("mV", T)}, "--unit gsr=uS", Choices(units=[("gsr", "µS")])),
        ({"ch1": ("uS", T)}, "name one of 'ch1' with --channel", Choices([("gsr", "ch1")])),
    ],
)
def test_what_is_open_names_the_option_that_settles_it(tmp_path, channels, said, choices):
    path = record(tmp_path, **channels)
    with pytest.raises(UserError, match=said):
        open_recording(path, Choices())
    assert first(open_recording(path, choices), "gsr") == pytest.approx(T, abs=1e-3)


@pytest.mark.parametrize(("name", "keep"), [("r.dat", 1000), ("r.hea", 3), ("r.hea", 0), ("r.hea", 13)])
def test_a_cut_file_is_named(tmp_path, name, keep):
    path = record(tmp_path, ECG=("mV", T))
    (tmp_path / name).write_bytes((tmp_path / name).read_bytes()[:keep])
    with pytest.raises(UserError, match="fetch it again"):
        list(open_recording(path, Choices()).events())


@pytest.mark.real_data
def test_drivedb_keeps_each_channels_own_rate(data):
    (info,) = json_lines("info", data / "drivedb/drive17b.hea", "--json")
    channels = {
        c["name"]: (c["kind"], c["rate"], c["unit"], c["samples"], c["used"]) for c in info["channels"]
    }
    assert channels["ECG"] == ("ecg", 496, "mV", 32 * 23655, True)
    assert channels["hand GSR"] == ("gsr", 31, "uS", 2 * 23655, True)
    assert channels["EMG"] == ("emg", 15.5, "mV", 23655, False)


@pytest.mark.real_data
@pytest.mark.parametrize(
    ("name", "role", "column"), [("drivedb/drive17a", "gsr", 3), ("mitdb/114", "ecg", 1)]
)
def test_reading_in_pieces_gives_what_reading_whole_does(data, name, role, column):
    pieces = [values for _, values in open_recording(data / name, Choices()).inputs[role].read()]
    whole = wfdb.read_record(data / name, layout="expanded").signals.values[column]
    assert len(pieces) > 1
    assert np.array_equal(np.concatenate(pieces), whole, equal_nan=True)

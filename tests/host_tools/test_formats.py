"""Other tools' files in, and ours in and out."""

import gzip
import json
import struct

import numpy as np
import pyedflib
import pytest
import pyxdf

from edge.errors import UserError
from edge.formats import csv_folder, mcap_reader
from host_tools.formats import xdf, xdf_chunks
from host_tools.formats.channels import Choices
from host_tools.formats.files import look_into, open_recording
from tests.support import cotrust, json_lines, pulses, refusal, write_session

T = np.arange(1000) / 250
ECG, GSR = pulses(T).round(4), (5 + 0.1 * T).round(4)


def signal(recording, role):
    times, values = (np.concatenate(part) for part in zip(*recording.inputs[role].read(), strict=True))
    return times - recording.start, values


def rows(*columns, between=","):
    return "".join(between.join(f"{cell:.14g}" for cell in row) + "\n" for row in zip(*columns, strict=True))


@pytest.mark.parametrize(
    ("name", "text", "choices"),
    [
        ("a.csv", "time,ECG (mV),EDA [µS]\n" + rows(T, ECG, GSR), {}),
        (
            "a.csv",
            "My study\n\nTime (ms);ekg_uV;GSR_nS\n"
            + rows(1000 * T, 1000 * ECG, 1000 * GSR, between=";").replace(".", ","),
            {},
        ),
        ("a.tsv", "t\tECG\tGSR\ns\tV\tkOhm\n" + rows(1.7e9 + T, ECG / 1000, 1000 / GSR, between="\t"), {}),
        ("a_250hz.csv.gz", "ECG,EDA,RSP\n" + rows(ECG, GSR, T), {}),
        ("a.txt", "# Sampling Rate (Hz):= 250\n# Labels:= ECG EDA\n" + rows(ECG, GSR, between=" "), {}),
        (
            "a.csv",
            "when,ECG,GSR\n" + rows(ECG, GSR).replace("\n", "\nMonday,").join(["Monday,", ""])[:-7],
            {"rate": 250},
        ),
        (
            "a.csv",
            rows(2000 * ECG, GSR),
            {
                "rate": 250,
                "channels": [("ecg", "column 1"), ("gsr", "Column 2")],
                "units": [("ecg", "0.5 microvolts")],
            },
        ),
    ],
    ids=range(7),
)
def test_plain_tables_at_any_rate_and_in_any_usual_unit(tmp_path, name, text, choices):
    (tmp_path / name).write_bytes(gzip.compress(text.encode()) if name.endswith(".gz") else text.encode())
    recording = open_recording(tmp_path / name, Choices(**choices))
    for role, wanted in (("ecg", ECG), ("gsr", GSR)):
        times, values = signal(recording, role)
        assert recording.inputs[role].rate == pytest.approx(250)
        assert (times, values) == (pytest.approx(T, abs=1e-4), pytest.approx(wanted, abs=1e-6))


def test_one_column_with_decimal_commas_is_one_column(tmp_path):
    (tmp_path / "a.csv").write_text("GSR\n" + rows(GSR).replace(".", ","))
    assert signal(open_recording(tmp_path / "a.csv", Choices(rate=250)), "gsr")[1] == pytest.approx(GSR)


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("ECG\n" + rows(ECG), "'ECG' has no sample rate; give it, as in --rate"),
        ("t,ECG\n" + rows(T, 1000 * ECG), "'ECG' has no unit; give one, as in --unit ecg="),
        ("t,ECG (mmHg)\n" + rows(T, ECG), "which is no ecg unit"),
        ("t,A1\n" + rows(T, ECG), "name one of 'A1' with --channel"),
        ("t,EMG a,EMG b,EMG c\n" + rows(T, T, T, T), "3 emg channels"),
        ("t,ECG\n" + rows(1000 * T, ECG), "are the times in seconds"),
        ("Dear reader,\nthere is nothing here.\n", "no format that cotrust reads"),
    ],
    ids=range(7),
)
def test_what_is_open_is_named_with_the_option_that_settles_it(tmp_path, text, said):
    (tmp_path / "a.csv").write_text(text)
    with pytest.raises(UserError, match=said):
        open_recording(tmp_path / "a.csv", Choices())


def test_edf_with_a_rate_for_each_channel(tmp_path):
    headers = [
        pyedflib.highlevel.make_signal_header("ECG II", "uV", 250, -2000, 2000),
        pyedflib.highlevel.make_signal_header("EDA", "uS", 25, 0, 20),
    ]
    pyedflib.highlevel.write_edf(str(tmp_path / "a.edf"), [1000 * ECG, GSR[::10].copy()], headers)
    recording = open_recording(tmp_path / "a.edf", Choices())
    assert signal(recording, "ecg")[1] == pytest.approx(ECG, abs=1e-3)
    assert signal(recording, "gsr") == (pytest.approx(T[::10]), pytest.approx(GSR[::10], abs=1e-3))
    (tmp_path / "a.edf").write_bytes((tmp_path / "a.edf").read_bytes()[:-500])
    assert "export it again" in refusal("info", tmp_path / "a.edf")


def test_xdf_streams_keep_their_offset_from_each_other(tmp_path):
    def chunk(tag, content):
        return struct.pack("<BIH", 4, len(content) + 2, tag) + content

    data = b"XDF:" + chunk(1, b"<info><version>1.0</version></info>")
    for number, (kind, unit, start, values) in enumerate(
        [("ECG", "microvolts", 500, 1000 * ECG), ("EDA", "microsiemens", 501, GSR)]
    ):
        about = f"<info><name>s{number}</name><type>{kind}</type><channel_count>1</channel_count>"
        about += "<nominal_srate>250</nominal_srate><channel_format>float32</channel_format>"
        about += f"<desc><channels><channel><unit>{unit}</unit></channel></channels></desc></info>"
        samples = b"".join(
            struct.pack("<Bdf", 8, start + t, value) for t, value in zip(T, values, strict=True)
        )
        data += chunk(2, struct.pack("<I", number) + about.encode()) + chunk(
            3, struct.pack("<IBI", number, 4, len(T)) + samples
        )
    (tmp_path / "a.xdf").write_bytes(data)
    recording = open_recording(tmp_path / "a.xdf", Choices())
    assert signal(recording, "ecg") == (pytest.approx(T, abs=1e-6), pytest.approx(ECG, abs=1e-5))
    assert signal(recording, "gsr")[0] == pytest.approx(1 + T)


def assert_as_pyxdf_reads_it(path, within=2e-5):
    streams = [each for each in pyxdf.load_xdf(path)[0] if isinstance(each["time_series"], np.ndarray)]
    theirs = [(each["time_stamps"], column) for each in streams for column in each["time_series"].T]
    for channel, (times, values) in zip(xdf.channels_of(path), theirs, strict=True):
        ours = [np.concatenate(part) for part in zip(*channel.read(), strict=True)]
        np.testing.assert_allclose(ours[0], np.maximum.accumulate(times), rtol=0, atol=within)
        np.testing.assert_array_equal(ours[1], values)


@pytest.mark.parametrize("rate", [0, 100])
@pytest.mark.parametrize("trouble", ["none", "pause", "restart", "cut", "damage", "sender quit", "low count"])
def test_xdf_in_pieces_is_what_pyxdf_reads_whole(tmp_path, monkeypatch, rate, trouble):
    monkeypatch.setattr(xdf_chunks, "PIECE", 700)
    rng, chunk = np.random.default_rng(0), xdf_chunks.chunk
    about = "<info><name>a</name><channel_count>2</channel_count><channel_format>int16</channel_format>"
    data = b"XDF:" + chunk(2, 7, f"{about}<nominal_srate>{rate}</nominal_srate></info>".encode())
    for second in range(60):
        shift = {"pause": 30, "low count": 30, "restart": -800}.get(trouble, 0) * (second >= 33)
        times = 900 + shift + 1.001 * (second + np.arange(100) / 100) + rng.normal(0, 0.002, 100)
        # Some samples leave their time to be worked out.
        stamps = [struct.pack("<Bd", 8, t) if at % 7 == 0 else b"\0" for at, t in enumerate(times)]
        data += chunk(3, 7, b"\x01\x64" + b"".join(stamp + rng.bytes(4) for stamp in stamps))
        data += b"\0" * 9 * (trouble == "damage" and second == 33)
        offset = 5 + 1e-4 * second + rng.normal(0, 1e-5) - min(shift, 0)
        data += chunk(4, 7, struct.pack("<dd", times[-1], offset))
        data += b"\x01\x12\x05\0" + bytes.fromhex("43a546dccbf5410fb30ed5467383cbe4")
    if trouble == "sender quit":
        data += chunk(3, 7, struct.pack("<BBBdhh", 1, 1, 8, 7e8, 0, 0)) + chunk(
            4, 7, struct.pack("<dd", 7e8, -7e8)
        )
    data += chunk(
        6, 7, b"<info><sample_count>%d</sample_count></info>" % (900 if trouble == "low count" else 6000)
    )
    (tmp_path / "a.xdf").write_bytes(data[: -400 if trouble == "cut" else None])
    # We fit a line on each side of a restart, and pyxdf one through both, so a little jitter differs.
    assert_as_pyxdf_reads_it(tmp_path / "a.xdf", 5e-4 if trouble == "restart" else 2e-5)


def test_xdf_keeps_a_gap_and_invents_nothing_from_a_bad_time_or_zeroed_bytes(tmp_path):
    about = b"<info><channel_count>1</channel_count><channel_format>float32</channel_format>"
    data = b"XDF:" + xdf_chunks.chunk(2, 1, about + b"<nominal_srate>32</nominal_srate></info>")
    seconds = [second + np.arange(32) / 32 for second in (1, 2, 3, 4, 5, 15, 16)]
    for times in seconds:
        whole = xdf_chunks.samples_chunk(1, np.where(times == 1.5, np.nan, times), np.ones((32, 1), "<f4"))
        data += whole[:-65] + bytes(65) if times[0] == 3 else whole
    (tmp_path / "a.xdfz").write_bytes(gzip.compress(data))
    (channel,) = look_into(tmp_path / "a.xdfz", Choices()).channels
    times, values = map(np.concatenate, zip(*channel.read(), strict=True))
    assert times == pytest.approx(np.concatenate(seconds[:2] + seconds[3:]))
    assert (values.tolist(), channel.count()) == ([1] * 192, 192)
    (tmp_path / "a.xdf").write_bytes(data[:30])
    assert "not a whole XDF file" in refusal("info", tmp_path / "a.xdf")


@pytest.mark.real_data
@pytest.mark.parametrize("name", ["minimal", "clock_resets"])
def test_real_xdf_files_are_what_pyxdf_reads(data, name):
    assert_as_pyxdf_reads_it(data / f"devices/xdf/{name}.xdf")


DISCOVER = "Application:, Trigno Discover (1.6)\nDate/Time:, 1/2/2027\nCollection Length (seconds):, 1\n"


@pytest.mark.parametrize(
    "text",
    [
        'X[s],"Right: EMG 2",X[s],"EMG box: ACC.X 2",X[s],"Left: EMG 1"\n'
        "0,0.003,0,1,0,0.001\n0.0007941,0.004,0.00675,1,0.0007941,0.002\n0.0015882,0.005,,,0.0015882,0.003\n",
        DISCOVER + "Left (1), , Right (2)\nsensor mode: 5, , sensor mode: 5\n"
        "EMG 1 (1259Hz), ACC X (148Hz), EMG 1 (1259Hz), \n"
        "1, 1, 3\n2, 1, 4\n3, , 5\n",
        DISCOVER
        + "Left (1), , Right (2)\nsensor mode: 5, , sensor mode: 5\nEMG 1 (mV), ACC X (G), EMG 1 (mV)\n"
        "1259.2593 Hz, 148.1481 Hz, 1259.2593 Hz\n"
        "0.0007941 s, 0.00675 s, 0.0007941 s\n1, 1, 3\n2, 1, 4\n3, , 5\n",
    ],
    ids=["emgworks", "discover 1.4", "discover 1.6"],
)
def test_delsys_exports(tmp_path, text):
    (tmp_path / "a.csv").write_text(text)
    recording = open_recording(tmp_path / "a.csv", Choices())
    assert [(c.kind, round(c.rate), sum(len(t) for t, _ in c.read())) for c in recording.channels] == [
        ("emg", 1259, 3),
        (None, 148, 2),
        ("emg", 1259, 3),
    ]
    assert [signal(recording, f"emg_{side}")[1] for side in ("left", "right")] == [
        pytest.approx([1, 2, 3]),
        pytest.approx([3, 4, 5]),
    ]


def test_csv_to_mcap_and_back_loses_nothing_and_changes_no_estimate(cohort, tmp_path):
    source, middle, back = min(cohort.iterdir()), tmp_path / "a.mcap", tmp_path / "back"
    assert (
        cotrust("convert", source, "--out", middle).returncode
        == cotrust("convert", middle, "--out", back).returncode
        == 0
    )
    assert json_lines("replay", middle) == json_lines("replay", source)
    before, after = csv_folder.read(source), csv_folder.read(back)
    assert (after.about, len(after.marks)) == (before.about, len(before.marks))
    for name in ("ratings.csv", "workload.csv", "phases.csv"):
        assert (back / name).read_text() == (source / name).read_text()
    for role in before.inputs:
        for one, other in zip(signal(before, role), signal(after, role), strict=True):
            assert np.abs(one - other).max() < 3e-6
    assert {path.stat().st_mode & 0o077 for path in (middle, back, *back.iterdir())} == {0}
    assert "nothing is overwritten" in refusal("convert", source, "--out", middle)
    assert "nothing is overwritten" in refusal("convert", middle, "--out", back)


def test_gaps_beats_and_text_that_looks_like_a_formula_survive(tmp_path):
    source = write_session(
        tmp_path / "a", beats="t\n1\n1.8\n", phases="t,phase,task,difficulty\n0,task,=A1,@b\n"
    )
    (source / "gsr.csv").write_text("t,us\n0,5\n0.1,\n0.2,6\n7,7\n7.1,8\n")
    cotrust("convert", source, "--out", tmp_path / "b.mcap", "--operator", "P9", "--origin", "people")
    cotrust("convert", tmp_path / "b.mcap", "--out", tmp_path / "c")
    assert "0.0,task,'=A1,'@b" in (tmp_path / "c/phases.csv").read_text()
    after = csv_folder.read(tmp_path / "c")
    assert (after.marks, after.about.operator, after.about.origin) == (
        csv_folder.read(source).marks,
        "P9",
        "people",
    )
    assert signal(after, "gsr") == (
        pytest.approx([0, 0.1, 0.2, 7, 7.1]),
        pytest.approx([5, np.nan, 6, 7, 8], nan_ok=True),
    )


def test_files_of_different_sensors_are_merged_and_those_of_the_same_are_not(tmp_path):
    for name, values in (("ecg", ECG), ("ecg 2", ECG), ("eda", GSR)):
        (tmp_path / f"{name}.txt").write_text(rows(values))
    ecg, again, eda = (tmp_path / f"{name}.txt" for name in ("ecg", "ecg 2", "eda"))
    assert json_lines("replay", ecg, eda, "--rate", 250, "--unit", "mV", "--unit", "uS")[-1]["sensors"] == [
        "ecg",
        "gsr",
    ]
    assert (
        "make --out a folder"
        in cotrust("convert", ecg, again, "--rate", 250, "--out", tmp_path / "a.mcap").stderr
    )
    cotrust("convert", ecg, again, "--rate", 250, "--out", tmp_path / "study", "--mcap")
    assert [mcap_reader.read(path).about.operator for path in sorted((tmp_path / "study").iterdir())] == [
        "ecg",
        "ecg 2",
    ]


def test_a_failure_half_way_leaves_nothing_behind(tmp_path):
    with (write_session(tmp_path / "a", 200) / "gsr.csv").open("a") as file:
        file.write("200,oops\n")
    for out in ("b.mcap", "b"):
        assert "line 25002" in refusal("convert", tmp_path / "a", "--out", tmp_path / out)
    assert [path.name for path in tmp_path.iterdir()] == ["a"]


# For each file: how many channels, and one of them with its kind, rate, unit, length and second value.
DEVICES = {
    "biosppy/ecg.txt": (1, "ECG", "ecg", 1000, "counts", 15000, 2044),
    "biosppy/eda.txt": (1, "EDA", "gsr", 1000, "counts", 150000, 2671),
    "biosppy/emg.txt": (1, "EMG", "emg", 1000, "counts", 100000, 2056),
    "delsys-emgworks/truncated_trigno_sample.csv": (
        14,
        "Mini sensor 11: EMG 11",
        "emg",
        1259.26,
        "V",
        2519,
        0,
    ),
    "delsys-layouts/discover142_excerpt.csv": (
        50,
        "EMG 02 04284 (55240): EMG 1",
        "emg",
        1259.26,
        "mV",
        3,
        -0.00621,
    ),
    "delsys-layouts/discover164_excerpt.csv": (
        9,
        "Analog 13 00125 (62202): Analog 1",
        None,
        2222.22,
        "V",
        10,
        0.12036,
    ),
    "delsys-layouts/emgworks_excerpt.csv": (None, "Avanti sensor 1: EMG 1", "emg", 1925.93, "V", 3, 0),
    "edf/test_generator.bdf": (5, "pink noise", None, 975, "uV", 29250, None),
    "edf/test_subsecond.edf": (1, "Fp1", None, 128, "uV", 89344, None),
    "edf/test_utf8.edf": (1, "Fp1", None, 128, "uV", 89344, None),
    "neurokit2/bio_eventrelated_100hz.csv.gz": (4, "EDA", "gsr", 100, "uS", 15000, 13.19717),
    "neurokit2/bio_resting_5min_100hz.csv.gz": (3, "ECG", "ecg", 100, "mV", 30000, -0.01747),
    "neurokit2/ecg_1000hz.csv.gz": (1, "ECG", "ecg", 1000, "mV", 50000, 0.40295),
    "xdf/clock_resets.xdf": (8, "BioSemi: 8", None, 100, "", 27815, None),
    "xdf/minimal.xdf": (3, "SendDataC: 2", None, 10, "", 9, 22),
}


@pytest.mark.real_data
@pytest.mark.parametrize("name", DEVICES)
def test_every_devices_file_opens_and_converts(data, tmp_path, name):
    count, label, kind, rate, unit, samples, second = DEVICES[name]
    path = data / "devices" / name
    (info,) = json_lines("info", path, "--json")
    (about,) = (channel for channel in info["channels"] if channel["name"] == label)
    assert count in (None, len(info["channels"]))
    assert [about[key] for key in ("kind", "rate", "unit", "samples")] == [
        kind,
        pytest.approx(rate, abs=0.01),
        unit,
        samples,
    ]
    (channel,) = (channel for channel in look_into(path, Choices()).channels if channel.name == label)
    assert second is None or next(channel.read())[1][1] == pytest.approx(second, abs=1e-5)

    kind = kind or "gsr"
    options = ["--channel", f"{kind}={label}", "--unit", f"{kind}={'uS' if kind == 'gsr' else 'mV'}"]
    options += ["--channel", "emg=Avanti sensor 2: EMG 2"] * ("emgworks_excerpt" in name)
    options += ["--channel", "emg=EMG 01 04498 (54717): EMG 1"] * ("164" in name)
    assert cotrust("convert", path, "--out", tmp_path / "a.mcap", *options).returncode == 0
    converted = json.loads(cotrust("info", tmp_path / "a.mcap", "--json").stdout)["channels"]
    assert next(each["samples"] for each in converted if each["kind"] == kind) == samples


@pytest.mark.parametrize(
    ("text", "rates"),
    [
        ("time,ECG (mV),GSR (uS)\n0,0,NA\n" + rows(T, ECG, GSR)[6:], {"ecg": 250, "gsr": 250}),
        ("time,ECG (mV),GSR (uS),marker\n" + rows(T, ECG, GSR) + "4,0,5,stop\n", {"ecg": 250, "gsr": 250}),
        (
            "t,ECG (mV),GSR (uS)\n" + "".join(f"{t},{t},{'' if at % 5 else 5}\n" for at, t in enumerate(T)),
            {"ecg": 250, "gsr": 50},
        ),
        ("timestamp,ECG (mV)\n" + rows(1.7e12 + 1000 * T, ECG), {"ecg": 250}),
        ("# Sampling rate: 1,000 Hz\nECG (mV)\n" + rows(ECG), {"ecg": 1000}),
        ("# Sampling rate: 2 kHz\nEMG right (mV)\n" + rows(ECG), {"emg_right": 2000}),
    ],
    ids=range(6),
)
def test_untidy_tables_keep_every_channel_at_its_rate(tmp_path, text, rates):
    (tmp_path / "a.csv").write_text(text)
    inputs = open_recording(tmp_path / "a.csv", Choices()).inputs
    assert {role: channel.rate for role, channel in inputs.items()} == pytest.approx(rates, rel=1e-3)

import re

import numpy as np
import pytest

from edge import events as ev
from edge.errors import UserError
from edge.formats import csv_folder, csv_writer
from edge.windows import Windower
from tests.support import pulses, write_session

BLOCKS = "t,layer,offset_mm,by,collapsed\n1.5,1,0,person,0\n2.5,2,-3.25,robot,0\n3.5,3,18.5,person,1\n"


def everything(folder):
    recording = csv_folder.read(folder)
    windower = Windower(recording.settings)
    return [
        (
            round(w.t - recording.start, 3),
            w.risk,
            {name: values.round(4).tolist() for name, values in w.signals.items()},
        )
        for event in recording.events()
        for w in windower.feed(event)
    ]


def by_line(change):
    return lambda text: "".join(change(line) + "\n" for line in text.splitlines())


@pytest.mark.parametrize(
    "resave",
    [
        lambda text: "\ufeff" + text.replace("\n", "\r\n"),
        lambda text: text.replace(",", ";").replace(".", ","),
        lambda text: text.replace(",", "\t"),
        lambda text: text.replace(",", ", "),
        lambda text: "Session 4, with P01\n\n" + text.upper() + "\n,\n\n",
        lambda text: text.replace("\n", "\n\n").rstrip(),
        lambda text: text.replace(",0\n", ",FALSE\n").replace(",1\n", ",TRUE\n") if "by" in text else text,
        by_line(lambda line: ",".join(f'"{cell}"' for cell in line.split(","))),
        by_line(lambda line: ",".join(f'"{cell.replace(".", ",")}"' for cell in line.split(","))),
        by_line(lambda line: ",".join(line.split(",")[::-1])),
        by_line(lambda line: f"note,{line},"),
    ],
)
def test_files_as_people_save_them_read_the_same(tmp_path, resave):
    folder = write_session(tmp_path / "a", 4, blocks=BLOCKS)
    clean = everything(folder)
    assert clean[-1][1][:3] == [0, 6.5, -2]
    for path in list(folder.iterdir()):
        path.with_name(path.name.upper()).write_bytes(resave(path.read_text()).encode())
        path.unlink()
    assert everything(folder) == clean


@pytest.mark.parametrize(
    ("name", "text", "said"),
    [
        ("ecg", "t,volts\n0,1\n", "no header row with t, mv"),
        ("ecg", "t,mv\n", "at least two rows"),
        ("ecg", "t,mv,MV\n0,1,2\n", "two columns are named mv"),
        ("ecg", "t,mv\n0,1\n\n0.008,one\n", "line 4: 'one' is not a number"),
        ("ecg", "t,mv\n0,1\n0.016,1\n0.008,1\n", "line 4: t is missing or goes back"),
        ("ecg", "t,mv\n0,1\n0,008,1,5\n", "line 3: more cells than the header"),
        ("ecg", "t;mv\n0;1,234\n1;2,345\n", "may mark decimals or thousands"),
        ("gsr", "t,us\n1700000000,5\n1700000000.1,5\n", "the times jump by"),
        ("blocks", "t,layer,offset_mm\n1,0,0\n", "line 2: layer is '0'"),
        ("blocks", "t,layer,offset_mm\n1,2,\n", "offset_mm is ''"),
        ("blocks", "t,layer,offset_mm,by\n1,2,3,me\n", "person or robot"),
        ("ratings", "t,score\n1,55\n", "from 1 to 7"),
        ("ratings", "t,score\n# a note\n#REF!,5\n", "line 3: '#REF!' is not a number"),
        ("phases", "t,phase\n1,lunch\n", "one of none, prep"),
    ],
)
def test_a_mistake_is_named_with_its_line(tmp_path, name, text, said):
    with pytest.raises(UserError, match=re.escape(said)):
        everything(write_session(tmp_path, **{name: text}))


def test_times_count_from_the_start_of_the_input(tmp_path):
    late, plain = (everything(write_session(tmp_path / str(start), start=start)) for start in (1.7e9, 0))
    assert [(t, list(signals)) for t, _, signals in late] == [(t, list(signals)) for t, _, signals in plain]


@pytest.mark.parametrize(("rate", "decimals"), [(1259.26, 3), (2000, 6), (1111.11, 4)])
def test_the_rate_survives_rounded_times_and_gaps(tmp_path, rate, decimals):
    t = np.delete(np.arange(8000) / rate, np.s_[3000:4000]).round(decimals)
    csv_writer.write_signal(tmp_path, "emg", [np.c_[t, np.sin(700 * t), np.cos(700 * t)]])
    assert csv_folder.read(tmp_path).channels[0].rate == pytest.approx(rate, rel=1e-3)
    assert list(everything(tmp_path)[-1][2]) == ["emg_left", "emg_right"]


def test_an_empty_cell_masks_and_is_never_a_zero(tmp_path):
    ecg = write_session(tmp_path, 8) / "ecg.csv"
    ecg.write_text(re.sub(r"\n4\.0,.*", "\n4.0,", ecg.read_text()))
    masked = [t for t, _, signals in everything(tmp_path) if t > 3 and "ecg" not in signals]
    assert (masked[0], masked[-1]) == (4.104, 6.912)


def test_a_slow_envelope_is_masked_and_slow_gsr_is_not(tmp_path):
    t = np.arange(0, 6, 0.25)
    csv_writer.write_signal(tmp_path, "emg", [np.c_[t, t, t]])
    csv_writer.write_signal(tmp_path, "gsr", [np.c_[t, 5 + t]])
    assert "EMG left is masked" in csv_folder.read(tmp_path).notes[0]
    assert {tuple(signals) for t, _, signals in everything(tmp_path) if t > 3.1} == {("gsr",)}


def test_a_file_is_read_in_pieces_with_nothing_lost(tmp_path):
    events = list(csv_folder.read(write_session(tmp_path, 400)).events())
    pieces = [event.times for event in events if isinstance(event, ev.Signal) and event.channel == "ecg"]
    assert len(pieces) > 2
    assert np.concatenate(pieces) == pytest.approx(np.arange(50_000) / 125)


@pytest.mark.parametrize(
    ("text", "said"), [("{", "not JSON"), ("[]", "an object"), ('{"origin": "me"}', "one of")]
)
def test_a_wrong_meta_file_is_named(tmp_path, text, said):
    (write_session(tmp_path) / "meta.json").write_text(text)
    with pytest.raises(UserError, match=said):
        csv_folder.read(tmp_path)


def test_packets_that_share_a_time_are_spread_out(tmp_path):
    count = np.arange(2000)
    csv_writer.write_signal(tmp_path, "ecg", [np.c_[count // 73 * 73 / 130, pulses(count / 130)]])
    assert csv_folder.read(tmp_path).channels[0].rate == pytest.approx(130, rel=1e-3)
    assert all(signals for t, _, signals in everything(tmp_path) if t > 3.1)

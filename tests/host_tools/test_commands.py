"""The commands that need no devices, as a user runs them."""

import shutil

import numpy as np
import pytest

from edge import bundle
from edge.models import SHIPPED
from tests.support import cotrust, json_lines, refusal, write_session

BLOCKS = "t,layer,offset_mm,by,collapsed\n1,1,0,person,0\n2,2,3,robot,0\n4,3,-2,person,0\n5,4,30,robot,1\n"


@pytest.mark.parametrize(
    "command",
    [
        "",
        "demo",
        "run",
        "replay",
        "tower",
        "info",
        "train",
        "sim cell",
        "bench",
        "convert",
        "report",
        "erase",
        "evaluate",
        "calibrate operator",
        "dashboard",
    ],
)
def test_every_command_has_help(command):
    assert cotrust(*command.split(), "--help").stdout.startswith(f"usage: cotrust {command}")


def test_replay_prints_the_designs_lines_and_the_same_each_time(tmp_path):
    folder = write_session(tmp_path, blocks=BLOCKS, phases="t,phase\n0,task\n5.5,post\n")
    lines = json_lines("replay", folder)
    assert [line["heartbeat"] for line in lines] == list(range(1, 56))
    assert [line["t"] for line in lines] == pytest.approx(0.108 * np.arange(1, 56))
    assert [line["state"] for line in lines] == ["unknown"] * 27 + ["provisional"] * 28
    assert {(line["blocks"], line["risk"]) for line in lines} == {(0, -1), (1, 0), (2, 6), (3, 10.8), (3, -2)}
    last = lines[-1]
    assert (last["speed"], last["fit"], last["sensors"], last["phase"]) == (
        50,
        "unknown",
        ["ecg", "gsr"],
        "post",
    )
    assert 1 <= last["level7"] <= 7
    assert 33 <= last["confidence"] <= 100
    assert json_lines("replay", folder, folder) == lines * 2


def test_replay_of_the_tower(tmp_path):
    lines = json_lines("replay", write_session(tmp_path, blocks=BLOCKS), "--topic", "tower")
    assert [block["skew"] for block in lines[2]["blocks"]] == [0, 6, 6]
    assert lines[3]["risk"] == [0, 6, 10.8] + [-2] * 7


def test_info(tmp_path):
    (info,) = json_lines("info", write_session(tmp_path, 60), "--json")
    wanted = {"name": "ECG", "kind": "ecg", "rate": 125.0, "unit": "mV", "samples": 7500}
    assert info["channels"][0].items() >= wanted.items()
    assert "origin: simulated" in cotrust("info", SHIPPED / "trust").stdout


def test_sim_cohort_repeats_and_overwrites_nothing(tmp_path):
    for out in "ab":
        assert cotrust("sim", "cohort", "--out", tmp_path / out, "--people", 1, "--pace", 0.3).returncode == 0
    files = {out: {path.name: path.read_bytes() for path in (tmp_path / out).glob("*/*")} for out in "ab"}
    assert files["a"] == files["b"]
    assert len(files["a"]) == 8
    assert "nothing is overwritten" in refusal("sim", "cohort", "--out", tmp_path / "a")


def test_a_users_mistakes_get_one_line_each(tmp_path):
    site = tmp_path / "site.toml"
    assert "No such file" in refusal("run", "--config", site)
    site.write_text('[board]\nport = "usb"\n[cabinet]\nprot = "line"\n')
    assert "nearest known one is cabinet.port" in refusal("run", "--config", site)
    site.write_text(site.read_text().replace("prot", "port"))
    assert "line does not exist; plug the device in" in refusal("run", "--config", site)
    (tmp_path / "line").touch()
    assert "cannot be used as a serial port" in refusal("run", "--config", site)

    (shutil.copytree(SHIPPED / "trust", tmp_path / "mine") / bundle.MODEL).write_bytes(b"oops")
    site.write_text(site.read_text() + '[trust]\nbundle = "mine"\n')
    assert "int8.tflite does not match its hash" in refusal("run", "--config", site)

    assert "does not exist" in refusal("replay", tmp_path / "nothing")
    assert "no format that cotrust reads" in refusal("info", site)
    assert "cannot be read as an image" in refusal("tower", site)
    assert "is not from 1 to 1000" in refusal("tower", site, "--block-mm", "nan")
    assert "holds no ecg.csv" in refusal("demo", "--replay", tmp_path)
    assert "port /dev/nothing does not exist" in refusal("demo", "--cabinet", "/dev/nothing")

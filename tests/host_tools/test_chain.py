"""The whole chain in real time, from the virtual electrodes to a Modbus client that is not ours."""

import json
import re
import subprocess

import numpy as np
import pytest

from edge.formats import csv_folder, csv_writer
from edge.site_file import read_site
from host_tools.cell.cell import Cell
from host_tools.cell.plan import Plan
from host_tools.cell.script import Script
from tests.support import COTRUST, cotrust, eventually, json_lines, refusal, running, write_session


def mbpoll(port, *write, first=4096, count=12, table="3"):
    options = [
        "-m",
        "rtu",
        "-b",
        "115200",
        "-P",
        "none",
        "-a",
        "1",
        "-0",
        "-1",
        "-r",
        str(first),
        "-t",
        table,
    ]
    done = subprocess.run(
        ["mbpoll", *options, *([] if write else ["-c", str(count)]), port, *write],
        capture_output=True,
        text=True,
    )
    if write:
        return done.returncode == 0
    return [
        int(np.uint16(word).view(np.int16))
        for word in re.findall(r"^\[\d+\]:\s+(\d+)", done.stdout, re.MULTILINE)
    ]


def reading(port, wanted):
    return eventually(lambda: (registers := mbpoll(port)) and wanted(registers) and registers)


def test_demo_follows_the_simulated_person_and_their_tower():
    done = cotrust("demo", "--seconds", 11, "--json")
    lines = [json.loads(line) for line in done.stdout.splitlines()]
    assert lines[0]["state"] == "unknown"
    assert ("calibrated", ["ecg", "emg", "gsr"]) in [(line["state"], line["sensors"]) for line in lines]
    assert {line["blocks"] for line in lines} >= {0, 1, 2}
    assert all(line["simulated"] for line in lines)
    assert re.fullmatch(r"The virtual cabinet got [1-9]\d+ Modbus replies .* 1\n", done.stderr)


def test_run_on_sim_cell_with_micropython_read_and_written_by_mbpoll(tmp_path, micropython):
    cell = tmp_path / "cell"
    with running(*COTRUST, "sim", "cell", "--out", cell, "--micropython", micropython):
        eventually((cell / "site.toml").exists)
        with running(*COTRUST, "run", "--config", cell / "site.toml") as service:
            robot = cell / "robot"
            first = reading(robot, lambda registers: registers[8] == 0x400F and registers[7] > 1)
            assert (first[1], first[11]) == (2, 1)
            assert first[2] == (1, 1, 1, 2, 3, 3, 3)[first[3] - 1]
            assert first[6] > 0
            reading(robot, lambda registers: registers[0] > first[0])
            assert mbpoll(robot, "7", "2", first=4112, table="4")
            assert mbpoll(robot, "3", first=4116, table="4")
            assert mbpoll(robot, first=4112, count=5, table="4") == [7, 2, -1, -1, 3]
            assert not mbpoll(robot, "100", first=4101, table="4")
        assert service.returncode == 0
    assert list(cell.iterdir()) == [cell / "state"]


def test_changes_to_the_cells_site_file_outlive_it_and_no_other_is_touched(tmp_path):
    with Cell(tmp_path, Plan(conduct=True)) as cell:
        cell.site.write_text(
            "# mine\n" + cell.site.read_text().replace("simulated = true", "") + "  [study]\nblocks = 3\n"
        )
    assert cotrust("sim", "cell", "--out", tmp_path, "--seconds", 0.1).returncode == 0
    with Cell(tmp_path, Plan()) as cell:
        site = read_site(cell.site)
        assert (site.study.blocks, site.xsens, site.trigno.emg_port) == (3, None, cell.trigno.emg_port)
        assert site.simulated is True

    cell.site.write_text("[board]\n")
    assert "nothing is overwritten" in refusal("sim", "cell", "--out", tmp_path, "--seconds", 0.1)


def test_demo_plays_a_csv_folder_to_its_end(tmp_path):
    folder = write_session(tmp_path, 9, blocks="t,layer,offset_mm\n1,1,0\n3,2,5\n5,3,-4\n")
    lines = json_lines("demo", "--replay", folder, "--json")
    assert lines[-1]["t"] < 11
    last = [line for line in lines if line["level3"]][-1]
    assert (last["state"], last["sensors"], last["blocks"]) == ("provisional", ["ecg", "gsr"], 3)
    assert last["risk"] == pytest.approx(0.8 * 10 + 12, abs=2)


def test_a_replayed_gap_is_an_electrode_off_and_not_a_straight_line(tmp_path):
    t = np.r_[0:2:0.008, 3:4:0.008]
    csv_writer.write_signal(tmp_path, "ecg", [np.c_[t, t]])
    values = Script(0, csv_folder.read(tmp_path)).signals(("ecg", "gsr"), np.array([1.001, 2.5, 3.5, 5]))
    assert values[:, 0] == pytest.approx([1.001, np.nan, 3.5, np.nan], nan_ok=True)
    assert np.isnan(values[:, 1]).all()


@pytest.mark.real_data
def test_a_real_recording_reaches_mbpoll(data, tmp_path, micropython):
    pi, robot = tmp_path / "pi", tmp_path / "robot"
    record = data / "drivedb/drive17a.hea"
    with running("socat", f"pty,rawer,link={pi}", f"pty,rawer,link={robot}"):
        eventually(robot.exists)
        options = (
            "--replay",
            record,
            "--channel",
            "gsr=hand GSR",
            "--cabinet",
            pi,
            "--micropython",
            micropython,
        )
        with running(*COTRUST, "demo", *options):
            first = reading(robot, lambda registers: registers[8] == 0x400B and registers[7] > 1)
            later = reading(robot, lambda registers: registers[0] > first[0] + 9 and registers[1])
    for registers in (first, later):
        assert (registers[1], registers[5]) == (1, 50)  # provisional, so cautious
        assert registers[2] == (1, 1, 1, 2, 3, 3, 3)[registers[3] - 1]

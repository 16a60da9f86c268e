"""flash, calibrate gsr, init and doctor, as users run them, on the virtual cell."""

import json
import struct
import subprocess
from contextlib import closing
from types import SimpleNamespace

import pytest
from mpremote.transport_serial import SerialTransport

from edge import control
from edge.errors import UserError
from edge.service import Service
from edge.signals import units
from edge.site_file import read_site
from host_tools.board import flash, pins, ports
from host_tools.board.probe import Probe
from host_tools.cell.board import BY_ID, DRIVE
from host_tools.cell.cell import Cell
from host_tools.cell.plan import Plan
from host_tools.commands import init
from host_tools.commands.calibrate_gsr import _ohms
from host_tools.options import make_parser
from tests.rig import begin
from tests.support import COTRUST, ROOT, cotrust, eventually, json_lines, refusal, running


def write_uf2(path, family=0xE48BFF56):
    head = (0x0A324655, 0x9E5D5157, 0x2000)
    path.write_bytes(
        b"".join(struct.pack("<8I476xI", *head, 256 * n, 256, n, 4, family, 0x0AB16F30) for n in range(4))
    )
    return path


def test_a_blank_board_with_its_own_wiring_is_flashed_in_one_command(tmp_path, micropython):
    with Cell(tmp_path, Plan(micropython=micropython, blank=True)) as cell:
        cell.board.wiring = {"gsr": 27, "sck": 10, "mosi": 11, "miso": 12}
        (cell.board.flash / "main.py").write_text("print('mine')")
        where = "flash", "--port", tmp_path / "board", "--drive", tmp_path / DRIVE
        assert "is blank; download MicroPython" in refusal(*where)
        assert "not for this board" in refusal(*where, "--uf2", write_uf2(tmp_path / "pico2.uf2", 0xE48BFF59))
        assert "self-test failed: board: the ADS1292R's ID reads 0x00" in refusal(
            *where, "--uf2", write_uf2(tmp_path / "a.uf2")
        )
        (done,) = json_lines(
            *where, "--json", *(f"--pin={name}=GP{pin}" for name, pin in cell.board.wiring.items())
        )
        assert (done["test_mv"], done["rate"]) == (
            pytest.approx(1.008, abs=0.005),
            pytest.approx(126.25, abs=1.5),
        )
        assert {path.suffix for path in (cell.board.flash / "firmware").iterdir()} == {".mpy"}
        assert (cell.board.flash / "main-1.py").read_text() == "print('mine')"
        assert json.loads((cell.board.flash / "pins.json").read_text()).items() >= cell.board.wiring.items()


def test_a_streaming_board_is_flashed_again_after_its_cable_was_pulled(tmp_path, micropython, monkeypatch):
    with Cell(tmp_path, Plan(micropython=micropython)) as cell:
        (cell.board.flash / "gsr.json").write_text('{"open": 33000, "gain": 10100}')
        with closing(Probe(str(tmp_path / "board"))) as probe:
            probe.rows(0.1)
        write = SerialTransport.fs_writefile

        def pulled(board, name, content):
            write(board, name, content[:100])
            cell.board.number += 1
            cell.board.plug()
            write(board, name, content)

        monkeypatch.setattr(SerialTransport, "fs_writefile", pulled)
        with pytest.raises(UserError, match="cut short"):
            flash.copy_firmware(str(tmp_path / "board"), {}, print)
        assert not (cell.board.flash / "main.py").exists()
        eventually((tmp_path / "ttyACM1").exists)
        (done,) = json_lines("flash", "--port", tmp_path / "ttyACM1", "--json")
        assert done["gsr_calibrated"]


@pytest.mark.parametrize(
    ("written", "said"),
    [
        ("led=3", "no pin 'led'"),
        ("gsr=24", "no GPIO"),
        ("gsr=5", "no ADC"),
        ("cs=20", "both on GP20"),
        ("mosi=11", "use one of 3, 7, 19"),
    ],
)
def test_wiring_that_cannot_work_is_refused(written, said):
    with pytest.raises(UserError, match=said):
        pins.check(pins.PINS | pins.parse([written]))


@pytest.mark.parametrize("text", ["200k", "200 kΩ", "200 KOhm", "0,2M", "200000", "200k0", " 0.2 m "])
def test_a_resistor_as_people_write_it(text):
    assert _ohms(text) == 200_000


def test_with_the_service_up_gsr_is_calibrated_and_doctor_names_each_cure(tmp_path):
    def checks():
        done = cotrust("doctor", "--config", cell.site, "--json")
        rows = {row["name"]: row for row in map(json.loads, done.stdout.splitlines())}
        assert bool(done.returncode) == any(row["verdict"] == "fault" for row in rows.values())
        return {
            name: row["said"] for name, row in rows.items() if row["verdict"] != "ok" and "clock" not in name
        }

    def answer(prompt, **module):
        eventually(lambda: prompt in guide.stderr.readline())
        cell.board.set(module={"trim": 0.51, "gain": 1.08} | module)
        print(file=guide.stdin, flush=True)

    with Cell(tmp_path, Plan()) as cell, running(*COTRUST, "run", "--config", cell.site):
        eventually(lambda: control.ask(tmp_path / "state"))
        eventually(lambda: checks().keys() - {"trigger"} == {"gsr scale"})
        command = [*COTRUST, "calibrate", "gsr", "--config", cell.site, "--resistor", "100k"]
        with subprocess.Popen(
            command, cwd=ROOT, stdin=subprocess.PIPE, stderr=subprocess.PIPE, text=True
        ) as guide:
            answer("Turn the module's trimmer", trim=0.6, ohms=1e12)
            answer("bring it within", ohms=1e12)
            answer("Clip the 100 kΩ", ohms=1e12)
            answer("check the contacts", ohms=1e5)
        assert guide.returncode == 0

        cell.board.set(faults=["lead-off"], module={"ohms": None})
        cell.trigno.faults, cell.camera.faults = {"emg-silent"}, {"camera-gone"}
        found = eventually(
            lambda: (found := checks()).keys() - {"trigger"} == {"ecg", "emg", "camera"} and found
        )
        assert "lead off: press the electrode on" in found["ecg"]
        assert "left sensor silent" in found["emg"]

        cell.board.set(module={"ohms": 2.5e5})
        with (
            control.asked(tmp_path / "state", lend="board"),
            closing(Probe(str(tmp_path / "board"))) as probe,
        ):
            rows = probe.rows(0.5)
        assert units.convert(probe.stream, rows[-20:])[:, 1].mean() == pytest.approx(
            4, abs=0.06
        )  # the ADC is bent by as much


def test_a_service_on_trial_gives_the_cabinet_nothing_to_go_by(rig):
    with Service(rig.site, lambda: rig.now, rig.wait, mute=True) as service:
        assert rig.run(service, 5)[-1].state == "calibrated"
        assert rig.registers(service) == (0, 0, 0, 0, 0, 50, -3, -3, 0x4000, 0, 1, 1)


def test_doctor_with_no_service_runs_the_self_test_and_leaves_no_trace(tmp_path):
    with Cell(tmp_path, Plan(poll=False)) as cell:
        done = cotrust("doctor", "--config", cell.site)
    assert "ok     self-test" in done.stdout
    assert "FAULT  cabinet         it sends nothing; start its program" in done.stdout
    assert done.returncode == 1
    assert not (tmp_path / "state").exists()


@pytest.mark.parametrize(
    ("request_bytes", "said"),
    [
        ("01 04 1000 000c f4cf", ""),
        ("02 04 1000 000c f4fc", "another station"),
        ("01 04 0000 000c f00f", "cabinet.base"),
        ("ff fe 80 80 78", "swap A and B"),
    ],
)
def test_what_the_cabinet_does_wrong_is_told_apart(rig, request_bytes, said):
    with rig.service() as service, open(rig.line.far, "wb", 0, closefd=False) as line:
        line.write(bytes.fromhex(request_bytes))
        rig.run(service, 0.2)
        assert said in (found := service.status()["cabinet"])
        assert bool(found) == bool(said)


def test_erase_ends_their_session_in_the_running_service_and_the_board_is_not_lent_in_one(rig, tmp_path):
    site = tmp_path / "site.toml"
    site.write_text('state = "state"\n[board]\nport = "usb"\n[cabinet]\nport = "line"\n')
    rig.silent = True

    def beside(*arguments):
        with subprocess.Popen(
            [*COTRUST, *arguments, "--config", site],
            cwd=ROOT,
            stdin=subprocess.DEVNULL,
            stderr=subprocess.PIPE,
            text=True,
        ) as command:
            eventually(lambda: rig.run(service, 0.11) and command.poll() is not None)
            return command.returncode, command.stderr.read()

    with rig.service() as service:
        begin(service, "Ana B")  # which no random token can hold
        service.desk.act("next", {"turn": service.desk.turn, "anyway": True})
        assert "a session needs the board" in beside("calibrate", "gsr")[1]
        assert beside("erase", "Ben") == (0, "")
        assert service.desk.session
        assert beside("erase", "ANA B") == (0, "")
        assert not service.desk.session
        assert not [
            path
            for path in rig.site.state.rglob("*")
            if path.is_file() and (b"Ana B" in path.read_bytes() or path.suffix == ".mcap")
        ]


def test_init_writes_what_it_finds_and_overwrites_nothing(tmp_path, monkeypatch):
    with Cell(tmp_path / "dev", Plan()):
        found = [
            (str(tmp_path / "dev/ttyACM0"), 0x2E8A, 5),
            ("/dev/ttyUSB7", 0x0403, 0x6001),
            ("/dev/ttyS0", None, None),
        ]
        monkeypatch.setattr(
            ports, "comports", lambda: [SimpleNamespace(device=d, vid=v, pid=p) for d, v, p in found]
        )
        command = ["init", "--config", str(path := tmp_path / "site.toml"), "--trigno", 'a"\n[x]']
        init.run(make_parser().parse_args(command))
    site = read_site(path)
    assert (site.board.port, str(site.cabinet.port)) == (tmp_path / "dev" / BY_ID, "/dev/ttyUSB7")
    assert (site.trigno.host, site.camera, site.battery) == ('a"\n[x]', None, None)
    assert "already exists" in refusal(*command)

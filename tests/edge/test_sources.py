"""Each source against its device, faked at the wire."""

import os
import select
import signal
import socket
import time
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from edge.errors import UserError
from edge.events import Samples, Stream
from edge.site import CameraSite, Site, TrignoSite
from edge.sources.board import Board, BoardProtocol
from edge.sources.camera import Camera
from edge.sources.trigno import Trigno
from edge.sources.trigno_protocol import MV_PER_COUNT, Rows
from firmware import wire
from host_tools.bench.links import greeting
from host_tools.cell.terminal import Terminal
from host_tools.cell.trigno import VirtualTrigno
from host_tools.sim.construction import Block
from tests.pictures import picture
from tests.support import eventually


class Time:
    now = 0.0

    def __call__(self):
        return self.now


def camera_of(site, now):
    return Camera(Site(None, camera=site, state=Path(site.source).parent), site, now)


def poll(source, wait=0.0):
    return source.poll(select.select(source.descriptors(), [], [], wait)[0])


def samples(*counters):
    return b"".join(wire.pack(wire.SAMPLE, counter, 1 << 8, 2) for counter in counters)


def runs(events):
    return [(event.counter, len(event.rows)) for event in events if isinstance(event, Samples)]


def test_board_leftovers_from_before_the_handshake_are_ignored():
    protocol = BoardProtocol()
    old = greeting(protocol.start())
    protocol.receive(samples(69), 0)
    new = greeting(protocol.start())
    events = protocol.receive(samples(70)[5:] + old + samples(71) + new + samples(0, 1), 0)
    assert [type(event) for event in events] == [Stream, Samples]
    assert runs(events) == [(0, 2)]


def test_board_a_corrupt_frame_is_dropped_counted_and_left_as_a_gap():
    protocol = BoardProtocol()
    data = greeting(protocol.start()) + samples(0, 1) + samples(2)[:-1] + b"?" + samples(3, 4)
    assert runs(protocol.receive(data, 0)) == [(0, 2), (3, 2)]
    assert protocol.decoder.dropped == 1


def test_board_the_counter_runs_on_past_its_wrap():
    protocol, top = BoardProtocol(), wire.COUNTER_MASK
    events = protocol.receive(greeting(protocol.start()) + samples(*range(0, top, 1 << 23), top, 0, 1), 0)
    assert runs(events)[-1] == (top, 3)


@pytest.mark.parametrize("lost", [slice(0, 17), slice(17, 34), slice(0, 34)])
def test_board_a_restart_whose_greeting_is_lost_is_never_taken_for_the_old_stream(lost):
    protocol = BoardProtocol()
    again = bytearray(greeting(start := protocol.start()))
    protocol.receive(bytes(again) + samples(*range(20)), 0)
    assert protocol.start() == start  # which a board that is streaming passes over
    del again[lost]
    assert protocol.receive(bytes(again) + samples(*range(40)), 0) == []
    assert protocol.start() != start


def test_board_is_never_sent_a_ctrl_c():
    assert not any(3 in BoardProtocol().start() for _ in range(2000))


def test_board_other_firmware_is_refused():
    protocol = BoardProtocol()
    assert protocol.receive(greeting(protocol.start(), version=9) + samples(0), 0) == []
    assert "version 9" in protocol.fault


def test_board_comes_back_after_it_is_unplugged(tmp_path, caplog):
    clock = Time()
    usb = Terminal(tmp_path / "usb")
    with closing(Board(str(usb.path), clock)) as board:
        for _ in range(2):
            with closing(usb):
                while not select.select([usb.far], [], [], 0.05)[0]:
                    clock.now += 0.5
                    poll(board)
                os.write(usb.far, greeting(os.read(usb.far, wire.SIZE)) + samples(0))
                assert runs(eventually(lambda: poll(board))) == [(0, 1)]
            assert poll(board, 1) == []
            assert board.descriptors() == []
            usb = Terminal(usb.path)
    usb.close()
    assert "is gone; check its cable" in caplog.text


def test_board_a_port_in_use_is_refused(tmp_path):
    with closing(Terminal(tmp_path / "usb")) as usb, closing(Board(str(usb.path), Time())):  # noqa: SIM117
        with pytest.raises(UserError, match="is in use"):
            Board(str(usb.path), Time())


def trigno_pair(clock, left=1, right=2, **options):
    """Each sensor's signal, in mV, is its place in `columns` plus the time."""
    count = len(options.get("columns", "ab"))
    server = VirtualTrigno(lambda t: t[:, None] + np.arange(count), clock, **options)
    return server, Trigno(TrignoSite("127.0.0.1", server.command_port, server.emg_port, left, right), clock)


def stream(clock, server, source, seconds):
    events = []
    for _ in range(round(seconds / 0.005)):
        clock.now += 0.005
        server.turn(0)
        events += poll(source, 0.001)
    return events


@pytest.mark.parametrize("first_index", [0, 1])
@pytest.mark.parametrize(("rows", "rate"), [(17, 1259.26), (29, 2148.15)])
def test_trigno_finds_its_rate_and_columns_in_a_stream_cut_anywhere(first_index, rows, rate):
    clock = Time()
    columns = {3: 5, 7: 2, 9: 3}
    server, source = trigno_pair(clock, 9, 3, columns=columns, native_rows=rows, first_index=first_index)
    with closing(server), closing(source):
        start, *pieces = stream(clock, server, source, 1.5)
    assert start.rate == pytest.approx(rate, abs=0.01)
    mv = np.concatenate([piece.rows for piece in pieces]) * start.mv_per_count
    assert len(mv) == sum(runs(pieces)[-1]) > rate / 2
    assert mv[:, 0] - mv[:, 1] == pytest.approx(2, abs=start.mv_per_count)
    assert np.diff(mv[:, 1]) == pytest.approx(1 / rate, abs=start.mv_per_count)


def test_trigno_an_unpaired_slot_is_named(caplog):
    clock = Time()
    server, source = trigno_pair(clock, right=5)
    with closing(server), closing(source):
        assert stream(clock, server, source, 1.5) == []
    assert caplog.messages == [
        "trigno: no sensor is paired in slot 5; pair one, or set trigno.left and right"
    ]


def test_trigno_is_taken_up_again_after_it_hangs(caplog):
    clock = Time()
    server, source = trigno_pair(clock)
    with closing(server), closing(source):
        stream(clock, server, source, 0.5)
        poll(source, 0.05)
        for _ in range(6):
            clock.now += 0.2
            assert poll(source) == []
        events = stream(clock, server, source, 1.5)
    assert isinstance(events[0], Stream)
    assert runs(events)[0][0] == 0
    assert caplog.messages[-1] == "trigno: working again"


def test_trigno_that_is_not_running_is_said_once(caplog):
    clock = Time()
    server, source = trigno_pair(clock)
    server.close()
    for clock.now in range(20):
        assert poll(source, 0.05) == []
    (said,) = caplog.messages
    assert "start the Trigno Control Utility" in said


@pytest.fixture
def scene(tmp_path):
    (tmp_path / "images").mkdir()
    picture([Block(0, 1), Block(4, 2)]).save(tmp_path / "images/a.png")
    return tmp_path / "images/a.png"


def test_camera_that_hangs_is_killed_and_replaced(scene, caplog):
    clock = Time()
    with closing(camera_of(CameraSite(source=scene.parent), clock)) as camera:
        eventually(lambda: poll(camera))
        hung = camera.child.process
        hung.send_signal(signal.SIGSTOP)
        while camera.child.process:
            clock.now += 1
            poll(camera)
        assert hung.wait(30) == -signal.SIGKILL
        clock.now += 1
        assert len(eventually(lambda: poll(camera))[0].blocks) == 2
    assert "capture hangs" in caplog.text


@pytest.mark.parametrize(
    ("source", "said"), [("picamera2", "apt install python3-picamera2"), (None, "is black")]
)
def test_camera_trouble_is_said_and_gives_no_detections(scene, caplog, source, said):
    Image.new("RGB", (64, 48), (9, 9, 9)).save(scene)
    with closing(camera_of(CameraSite(source=source or scene.parent), time.monotonic)) as camera:
        assert eventually(lambda: poll(camera) or said in caplog.text) is True


def test_trigno_gives_no_data_while_one_muscle_could_pass_for_the_other():
    rows, row = Rows({3: 2, 4: 3}, 3, 4), np.zeros(16, "<f4")
    row[2] = 1e-3
    assert not rows.receive(row.tobytes(), 0)[0].rows.any()
    row[3] = 2e-3
    assert rows.receive(row.tobytes(), 0)[0].rows[0] * MV_PER_COUNT == pytest.approx([1, 2], abs=1e-3)


def test_trigno_is_started_afresh_after_it_loses_rows():
    clock, lost = Time(), 0
    server = VirtualTrigno(lambda t: t[:, None] + [0, 1], lambda: clock.now - lost)
    with (
        closing(server),
        closing(Trigno(TrignoSite("127.0.0.1", server.command_port, server.emg_port), clock)) as source,
    ):
        assert sum(isinstance(event, Stream) for event in stream(clock, server, source, 3)) == 1
        lost = 1
        assert sum(isinstance(event, Stream) for event in stream(clock, server, source, 4)) == 1


def test_trigno_a_host_that_is_unknown_is_said_and_asked_for_again(monkeypatch, caplog):
    clock, known = Time(), []

    def look_up(name):
        if not known:
            raise socket.gaierror
        return known[0]

    monkeypatch.setattr(socket, "gethostbyname", look_up)
    server, source = trigno_pair(clock)
    with closing(server), closing(source):
        eventually(lambda: stream(clock, server, source, 0.1) or "is unknown" in caplog.text)
        known.append("127.0.0.1")
        assert eventually(lambda: stream(clock, server, source, 0.5))[0].started == "software"


@pytest.mark.parametrize("first_index", [0, 1])
@pytest.mark.parametrize(("on", "mv"), [({3, 4}, [2, 3]), ({4}, [0, 3])])
def test_trigno_with_most_of_its_sensors_in_their_cradle(first_index, on, mv):
    clock = Time()
    server, source = trigno_pair(
        clock, 3, 4, columns={slot: slot - 1 for slot in range(1, 9)}, first_index=first_index
    )
    server.idle = set(range(1, 9)) - on
    with closing(server), closing(source):
        assert (stream(clock, server, source, 0.9)[-1].rows[-1] * MV_PER_COUNT // 1).tolist() == mv
        server.idle.discard(3)
        left, right = stream(clock, server, source, 1.55)[-1].rows[-1] * MV_PER_COUNT
        assert right - left == pytest.approx(1, abs=1e-3)


def test_trigno_says_when_both_sensors_are_in_their_cradle(caplog):
    clock = Time()
    server, source = trigno_pair(clock)
    server.idle = {1, 2}
    with closing(server), closing(source):
        assert stream(clock, server, source, 1.5) == []
    assert caplog.messages == ["trigno: sensors 1 and 2 are off; take them out of their cradle"]

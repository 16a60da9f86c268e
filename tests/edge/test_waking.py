"""The loop sleeps between steps, and still misses nothing that has arrived."""

import select
from contextlib import closing

import numpy as np
import pytest

from edge.formats import mcap_reader
from edge.site import TrignoSite
from host_tools.bench import inputs
from host_tools.bench.links import sleeping_run
from host_tools.cell.trigno import VirtualTrigno
from host_tools.commands.replay import trust_lines
from tests.rig import Rig, act, begin
from tests.support import eventually


class FineRig(Rig):
    """With Trigno too, on a clock that moves only while the service waits."""

    def __init__(self, folder):
        super().__init__(folder)
        emg = np.c_[inputs.signal("emg_left", 30), inputs.signal("emg_right", 30)]
        self.trigno = VirtualTrigno(lambda t: emg[np.rint(t * 1259.26).astype(int)], lambda: self.now)
        self.waits, self.stall, self.page = 0, lambda descriptors: 0, False

    def service(self):
        return super().service(trigno=TrignoSite("127.0.0.1", self.trigno.command_port, self.trigno.emg_port))

    def go_on(self, seconds):
        until = self.now + seconds
        while self.now < until:
            self.now = min(until, self.now + 0.002)
            super().wait([], 0)
            self.trigno.turn(0)

    def wait(self, descriptors, timeout):
        self.waits += 1
        until = self.now + timeout + 1e-5
        self.go_on(self.stall(descriptors) or 1e-5)
        while not (ready := select.select(descriptors, [], [], 0)[0]) and self.now < until:
            self.go_on(min(0.002, until - self.now))
        return ready


@pytest.fixture
def running(tmp_path):
    with closing(FineRig(tmp_path)) as rig, closing(rig.trigno), rig.service() as service:
        rig.run(service, 2)
        begin(service)
        assert rig.run(service, 10)[-1].sensors == ("ecg", "emg", "gsr")
        yield rig, service


def test_it_wakes_a_few_times_a_step_and_is_never_late(running):
    rig, service = running
    rig.waits, late = 0, []
    while len(late) < 30:
        if estimate := service.turn():
            late.append(service.now() - service.pipeline.start - estimate.t)
    assert rig.waits < 6 * 30  # it would be 15 with every arrival
    assert max(late) < 0.018  # one of Trigno's frames


@pytest.mark.parametrize("seconds", [(0.2, 0.3, 0.4), (3.0,)], ids=["short", "more than one read"])
def test_a_stall_masks_no_sensor_that_was_not_being_waited_for(running, trust, seconds):
    rig, service = running
    board, trigno = (set(service.sensors.by_name[name].descriptors()) for name in ("board", "trigno"))
    stalls = list(seconds)
    rig.stall = lambda watched: stalls and trigno & {*watched} and not board & {*watched} and stalls.pop()
    estimates = rig.run(service, 6)
    assert (stalls, {each.sensors for each in estimates}) == ([], {("ecg", "emg", "gsr")})
    path = service.desk.recorder.path
    act(service, "abort")
    recording = eventually(lambda: not (read := mcap_reader.read(path)).notes[1:] and read)
    assert list(trust_lines(recording, trust)) == [line for _, line in recording.estimates()]


def test_samples_of_a_pause_are_dropped_before_it_ends(running, monkeypatch):
    rig, service = running
    act(service, "pause")
    rig.run(service, 1)
    while not service.turn():
        pass
    rig.go_on(0.08)
    # The page's word arrives while the samples are still in the kernel.
    monkeypatch.setattr(service, "_wait", lambda *_: service.dashboard.descriptors())
    monkeypatch.setattr(service.dashboard, "poll", lambda _: act(service, "resume"))
    service.turn()
    assert not select.select(service.sensors.descriptors(), [], [], 0)[0]


def test_a_jittery_link_is_heard_often_enough_to_keep_its_clock_within_a_millisecond():
    assert np.mean(np.concatenate([sleeping_run(seed) for seed in range(200, 220)]) <= 0.001) >= 0.99


def test_a_device_is_taken_back_only_when_its_last_borrower_has_done(rig):
    with rig.service() as service:
        rig.run(service, 1)
        with service.sensors.lent("board"):
            with service.sensors.lent("board"):
                pass
            rig.run(service, 1)
            assert service.sensors.board.descriptors() == []
        rig.run(service, 2)
        assert service.sensors.board.streaming

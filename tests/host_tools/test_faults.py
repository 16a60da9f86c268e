"""Every fault, against the real service and the real firmware, in stepped time."""

import select
from contextlib import contextmanager

import pytest

from edge.events import Delay
from edge.service import Service
from edge.site_file import read_site
from host_tools.bench.shift.run import ON_THE_PI, Shift
from host_tools.cell.cell import Cell
from host_tools.cell.faults import FAULTS
from host_tools.cell.plan import Plan


def holds(shift):
    assert {fault.name for fault in shift.faults} == {*FAULTS, *ON_THE_PI}
    assert shift.truth.checked > 3 * shift.steps
    assert (shift.truth.wrong, shift.rises, shift.unrecorded, shift.lost_in_stalls) == ([], [], [], [])
    assert [fault for fault in shift.faults if fault.shown > 0.5] == []
    # A camera's process starts in real time, which is the benchmark's to judge.
    assert [fault for fault in shift.faults if fault.back > (25 if "camera" in fault.name else 2)] == []


def test_a_short_shift_with_each_fault(micropython):
    with Shift(micropython=micropython) as shift:
        shift.work(290, calm_s=6.5)
    holds(shift)


@pytest.mark.slow
def test_eight_hours():
    with Shift() as shift:
        shift.work(8 * 3600, calm_s=100)
    holds(shift)
    assert len(shift.faults) >= 200
    for sizes in shift.memory.values():
        assert max(sizes[len(sizes) // 8 :]) - sizes[len(sizes) // 8] < 5


@contextmanager
def stepped(folder):
    now = [0.0]

    def wait(descriptors, timeout):
        now[0] += min(timeout, 0.003) + 1e-6
        cell.turn(camera=False)
        return select.select(descriptors, [], [], 0)[0]

    with Cell(folder, Plan(), lambda: now[0]) as cell:
        cell.site.write_text(cell.site.read_text().replace('[camera]\nsource = "picamera2"', ""))
        with Service(read_site(cell.site), lambda: now[0], wait) as service:
            yield cell, service


@pytest.mark.parametrize("cable", [True, False])
def test_the_trigger_starts_trigno_and_shows_its_delay(tmp_path, cable):
    with stepped(tmp_path) as (cell, service):
        cell.trigno._delay = 0.04
        if not cable:
            cell.board.on_pulse = lambda _: None
        while service.now() < 6:
            estimate = service.turn() or service.pipeline.estimator.latest
        delays = [event.seconds for event in service.sensors.streams(0) if isinstance(event, Delay)]
        assert service.status()["started"]["trigno"] == ("trigger" if cable else "software")
    assert delays == [pytest.approx(0.04, abs=0.003)] * cable
    assert "emg" in estimate.sensors

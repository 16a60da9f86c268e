"""The service's loop, from the board's bytes to the cabinet's."""

import json
import os
import select

from edge.events import Context
from edge.site import CabinetSite, StudySite
from tests.rig import act, begin


def test_the_cabinet_sees_unknown_then_trust_then_unknown_as_the_board_goes_quiet(rig):
    with rig.service() as service:
        assert rig.registers(service)[1:] == (0, 0, 0, 0, 50, -3, -3, 0x4000, 0, 0, 1)
        rig.run(service, 4)
        working = rig.registers(service)
        assert (working[1], working[8]) == (2, 0x4003)
        rig.silent = True
        rig.run(service, 0.3)
        quiet = rig.registers(service)
        assert (quiet[1:5], quiet[8]) == ((0, 0, 0, 0), 0x4000)
        assert quiet[0] > working[0]
        rig.run(service, 2)
        rig.silent = False
        assert rig.run(service, 5)[-1].state == "calibrated"


def test_advice_follows_the_person_and_a_restart_does_not_raise_it(rig):
    rig.person(lambda t: 7 if t < 45 else -3)
    with rig.service(study=StudySite(rest_s=35)) as service:
        begin(service, shift=True)
        act(service, "next", anyway=True)
        low = rig.run(service, 90)[-1].speed
    assert low < 50
    rig.silent = True
    with rig.service() as service:
        assert {estimate.speed for estimate in rig.run(service, 5)} == {low}
    assert (rig.site.state / "advice").stat().st_mode & 0o077 == 0


def test_the_robots_record_lives_through_a_restart(rig):
    with rig.service() as service:
        for failures in range(5):
            service.pipeline.feed(Context(service.now(), {"step": failures, "failures": failures}))
            rig.run(service, 1)
        most = service.pipeline.estimator.record.most
    with rig.service() as service:
        assert service.pipeline.estimator.record.most == most < 4


def test_damaged_state_starts_from_the_slowest(rig):
    rig.site.state.mkdir()
    (rig.site.state / "advice").write_bytes(b"\0\0")
    with rig.service() as service:
        assert rig.registers(service)[5] == 20


def heard(rig):
    """All that has been sent to the cabinet, some of which the kernel may still be passing on."""
    data = b""
    while select.select([rig.line.far], [], [], 0.05)[0]:
        data += os.read(rig.line.far, 9999)
    return data


def test_after_a_stall_the_backlog_is_not_sent(rig):
    rig.person(7)
    with rig.service(cabinet=CabinetSite(rig.line.path, "lines")) as service:
        rig.run(service, 0.1)
        for _ in range(10):
            heard(rig)
            before = rig.run(service, 1)[-1]
        heard(rig)
        rig.now += 5
        sent = rig.run(service, 1)
        lines = [json.loads(line) for line in heard(rig).splitlines()]
    assert lines == [json.loads(estimate.to_json()) for estimate in sent]
    assert lines[0]["t"] > before.t + 4.8
    assert (lines[0]["state"], lines[-1]["state"]) == ("unknown", "calibrated")
    assert lines[0]["speed"] <= 50


def test_a_cabinet_that_does_not_read_its_lines_stalls_nothing(rig):
    rig.silent = True
    with rig.service(cabinet=CabinetSite(rig.line.path, "lines")) as service:
        assert len(rig.run(service, 108)) in (999, 1000)
        heard(rig)
        sent = rig.run(service, 0.3)
        lines = heard(rig).split(b"\n")
    assert [line.decode() for line in lines if line] == [estimate.to_json() for estimate in sent]

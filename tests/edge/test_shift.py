"""A working shift, and a new bundle while the service runs."""

import shutil

import pytest

from edge import bundle
from edge.formats import mcap_file
from edge.formats.profile import Profile, write_profile
from edge.formats.study import read_study
from edge.models import SHIPPED
from edge.site import StudySite, TrustSite
from edge.study import clock
from host_tools.commands.replay import trust_lines
from tests.rig import act, answer, begin
from tests.support import eventually

PLAN = StudySite(rest_s=22)
TRUSTING = [0.0, 30.0] + [0.0] * 32  # a head that always says 7


def start_shift(rig, service, operator="Ana"):
    begin(service, operator, shift=True)
    act(service, "next", anyway=True)
    return rig.run(service, 25)[-1]


@pytest.fixture(autouse=True)
def profile(rig, trust):
    write_profile(rig.site.state / "profiles", Profile("ANA", trust.digest, TRUSTING, True, {}, []))


def test_a_shift_follows_trust_with_the_profile_and_replays_exactly(rig, trust):
    with rig.service(study=PLAN, simulated="devices") as service:
        start_shift(rig, service)
        act(service, "rate")
        working = rig.run(service, 12)[-1]  # the robot does not stop for a rating
        answer(service, 6)
        assert (working.state, working.phase, working.level7, working.speed) == ("calibrated", "task", 7, 100)
        act(service, "close")
        assert {estimate.state for estimate in rig.run(service, 5)} == {"unknown", "provisional"}
        assert start_shift(rig, service, "Ben").state == "provisional"
    ana = next(each for each in read_study(rig.site.recordings)[0] if each.about.operator == "Ana")
    assert list(trust_lines(ana, trust)) == [line for _, line in ana.estimates()]
    assert not ana.about.aborted


def test_a_profile_of_another_bundle_is_not_loaded(rig):
    write_profile(rig.site.state / "profiles", Profile("Ben", "other", TRUSTING, True, {}, []))
    with rig.service(study=PLAN, simulated="devices") as service:
        assert start_shift(rig, service, "Ben").state == "provisional"


@pytest.mark.parametrize(("off_s", "state"), [(290, "calibrated"), (301, "provisional")])
def test_after_five_minutes_off_the_body_nobody_inherits_it(rig, off_s, state):
    with rig.service(study=PLAN, simulated="devices") as service:
        start_shift(rig, service)
        rig.silent = True
        for _ in range(off_s):
            rig.now += 1
            service.turn()
        rig.silent = False
        assert rig.run(service, 5)[-1].state == state
        assert (service.desk.session is None) == (state == "provisional")


@pytest.mark.parametrize(("rebooted", "state"), [(False, "calibrated"), (True, "provisional")])
def test_a_restart_keeps_the_baseline_and_a_reboot_does_not(rig, monkeypatch, rebooted, state):
    with rig.service(study=PLAN, simulated="devices") as service:
        start_shift(rig, service)
    if rebooted:
        monkeypatch.setattr(clock, "_boot", lambda: "another")
    with rig.service(simulated="devices") as service:
        assert rig.run(service, 5)[-1].state == state


def test_a_new_bundle_is_taken_without_a_restart_and_a_damaged_one_is_not(rig, tmp_path, trust, caplog):
    mine = shutil.copytree(SHIPPED / "trust", tmp_path / "mine")
    with rig.service(trust=TrustSite(mine)) as service:
        begin(service)
        shutil.copy(SHIPPED / "pptp" / bundle.MODEL, mine)
        eventually(lambda: rig.run(service, 1) and "keeping the bundle that is running" in caplog.text)
        assert rig.run(service, 4)[-1].level7
        shutil.copytree(SHIPPED / "pptp", mine, dirs_exist_ok=True)
        eventually(lambda: rig.run(service, 1) and service.desk.session.parts == 2)
        assert rig.run(service, 4)[-1].level7
    digests = [mcap_file.read_about(path).bundle for path in sorted(rig.site.recordings.iterdir())]
    assert digests == [trust.digest, bundle.load("trust", mine).digest]

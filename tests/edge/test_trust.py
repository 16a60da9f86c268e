"""The rules for what the cabinet is told, with a model that says what each test wants."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from edge.bundle import Bundle
from edge.events import Head, Settings
from edge.signals.features import NAMES
from edge.tower.outcomes import Outcome
from edge.trust.estimator import Estimator
from edge.trust.inputs import PARTS, SIZES
from edge.trust.levels import decide, level3_of, level7_of
from edge.windows import STEP_S, Window

BOTH = ("ecg", "gsr")


class Rig:
    def __init__(self, origin="simulated", knows=PARTS, manifest=None, **settings):
        self.t, self.baseline, self.outcomes = 0.0, None, []
        settings = {"inputs": BOTH, "simulated": True, "simulated_people": True} | settings
        self.estimator = Estimator(
            Settings(**settings), Bundle(self.model, manifest or {}, origin, frozenset(knows))
        )

    def model(self, inputs):
        self.present = inputs["present"][0].tolist()
        return {"level7": np.eye(7)[[self.level - 1]] * 0.93 + 0.01, "embedding": np.ones((1, 2))}

    def run(self, seconds, level, signals=BOTH, phase="none", risk=None, late=0.0, doubtful=False):
        self.level, estimates, unknown = level, [], np.full(len(NAMES), np.nan)
        for _ in range(max(1, round(seconds / STEP_S))):
            self.t += STEP_S
            windows = {name: np.ones(SIZES[name], np.float32) for name in signals}
            tower, body = (risk, -1, 0), (unknown, self.baseline, unknown, self.outcomes, [], False)
            window, self.outcomes = (
                Window(self.t, windows, self.t, *tower, phase, phase != "none", doubtful, *body),
                [],
            )
            self.estimator.age(self.t + late)
            estimates.append(self.estimator.step(window, self.t + late))
        return estimates


def speeds(estimates):
    return [estimate.speed for estimate in estimates]


def test_levels_round_half_up_and_group_as_designed():
    assert [level7_of(score) for score in (1, 2.49, 2.5, 3.5, 4.5, 7)] == [1, 2, 3, 4, 5, 7]
    assert [level3_of(level) for level in range(1, 8)] == [1, 1, 1, 2, 3, 3, 3]


def test_the_three_level_value_leads():
    assert decide(np.array([0, 0, 0, 0.4, 0.25, 0.35, 0])) == (3, 6, 0.6)


@given(st.lists(st.floats(0, 1), min_size=7, max_size=7))
def test_the_two_levels_always_agree(probabilities):
    level3, level7, _ = decide(np.array(probabilities))
    assert level3 == level3_of(level7)


def test_a_fresh_pipeline_remembers_that_the_robot_is_failing():
    rig = Rig()
    rig.outcomes = [Outcome(False, True)] * 4
    assert rig.run(5, 7)[-1].speed == 40
    handed = rig.estimator.handed_on(Settings())
    assert max(speeds(Rig(advice=handed.advice, held=handed.held, record=handed.record).run(90, 7))) == 40


def test_advice_rises_slowly_and_falls_at_once():
    rig = Rig()
    rising = speeds(rig.run(15, 7))
    assert (rising[0], rising[-1], max(np.diff(rising))) == (50, 98, 1)  # the belief's mean is 6.8
    falling = rig.run(2, 1)
    assert speeds(falling) == sorted(speeds(falling), reverse=True)
    assert {estimate.speed for estimate in falling if estimate.level7 == 1} == {20}


@pytest.mark.parametrize("why", [{"simulated_people": False}, {"origin": "people"}, {"origin": "proxy"}])
@pytest.mark.parametrize("level", [1, 7])
def test_provisional_advice_holds_the_cautious_value(why, level):
    estimates = Rig(cautious=35, **why).run(10, level)
    assert {(estimate.state, estimate.level7, estimate.speed) for estimate in estimates} == {
        ("provisional", level, 35)
    }


@pytest.mark.parametrize("phase", ["prep", "rest", "task", "questionnaire", "post"])
def test_advice_never_follows_trust_in_a_study(phase):
    assert set(speeds(Rig().run(5, 7, phase=phase) + Rig().run(5, 1, phase=phase))) == {50}


@pytest.mark.parametrize(("level", "speed"), [(7, 50), (1, 20)])
def test_unknown_is_the_lower_of_the_last_advice_and_the_cautious(level, speed):
    rig = Rig()
    rig.run(15, level)
    for estimate in rig.run(5, 7, signals=()):
        assert (estimate.state, estimate.level3, estimate.level7, estimate.confidence) == ("unknown", 0, 0, 0)
        assert estimate.speed == speed


def test_a_restart_begins_from_the_last_advice():
    assert speeds(Rig(advice=20).run(2, 7, signals=())) == [20] * 19
    assert Rig(advice=100).run(0, 7)[0].speed == 50


def test_a_sensor_that_is_missing_from_the_start_holds_advice_down_too():
    assert set(speeds(Rig(advice=20, inputs=(*BOTH, "camera")).run(10, 7))) == {20}


@given(st.lists(st.tuples(st.integers(1, 7), st.sets(st.sampled_from(BOTH)), st.booleans()), max_size=30))
def test_masking_never_raises_advice(story):
    rig = Rig(inputs=(*BOTH, "camera"))
    for level, signals, camera in story:
        before = rig.estimator.latest.speed
        after = speeds(rig.run(1, level, signals, risk=[-1] * 10 if camera else None))
        assert max(after) <= 100
        if len(signals) < 2 or not camera:
            assert sorted([before, *after], reverse=True) == [before, *after]


def test_a_backlog_reads_as_unknown_and_advice_climbs_back_after_it():
    rig = Rig()
    rig.run(15, 7)
    assert {(estimate.state, estimate.speed) for estimate in rig.run(1, 7, late=0.6)} == {("unknown", 50)}
    assert rig.run(0, 7)[0].speed == 50


def test_advice_climbs_back_even_if_only_a_reply_was_stale():
    rig = Rig()
    rig.run(15, 7)
    assert rig.run(0, 7, late=0.45)[0].speed == 50


def test_what_the_model_was_never_trained_on_is_masked():
    rig = Rig(knows=("gsr",))
    assert rig.run(0, 7, risk=[-1] * 10)[0].sensors == ("gsr",)
    assert rig.present == [0, 1, 0, 0, 0]


def test_the_heartbeat_counts_steps_and_wraps():
    beats = [estimate.heartbeat for estimate in Rig().run(32769 * STEP_S, 7, signals=())]
    assert beats[:2] + beats[-3:] == [1, 2, 32767, 0, 1]


def test_a_tower_that_may_only_be_hidden_does_not_raise_advice():
    rig = Rig()
    rig.run(5, 1, risk=[150] * 10)
    assert set(speeds(rig.run(9, 7, risk=[-1] * 10, doubtful=True))) == {20}


def test_overlapping_windows_are_not_independent_evidence():
    """However long the model says 93%, the belief never says more."""
    sure = [estimate.confidence for estimate in Rig().run(60, 4)]
    assert sure[0] < 50
    assert max(sure) == sure[-1] == 94


def test_outcomes_move_the_belief_by_their_fitted_weight():
    rig = Rig(manifest={"belief": {"model": 0.05, "record_without_f": 1.0}})
    levels = []
    for success in (True, False):
        rig.outcomes = [Outcome(success, True)] * 3
        levels.append(rig.run(1, 4)[-1].level3)
    assert levels == [3, 1]


@pytest.mark.parametrize(
    ("success", "robots", "level", "fit"),
    [
        (True, True, 6, "fits"),
        (True, True, 2, "under-trust"),
        (False, True, 6, "over-trust"),
        (False, False, 6, "unknown"),
    ],
)
def test_fit_compares_trust_with_the_robots_own_record(success, robots, level, fit):
    rig = Rig()
    assert rig.run(3, level)[-1].fit == "unknown"
    rig.outcomes = [Outcome(success, robots)] * 5
    assert rig.run(3, level)[-1].fit == fit


@pytest.mark.parametrize(
    ("bundle", "head", "rested", "state"),
    [
        (True, None, True, "calibrated"),
        (True, None, False, "provisional"),
        (False, None, True, "provisional"),
        (False, True, True, "calibrated"),
        (True, False, True, "provisional"),
    ],
)
def test_real_people_are_calibrated_only_by_a_proven_bundle_or_profile(bundle, head, rested, state):
    rig = Rig("people", (*PARTS, "baseline"), {"calibrated": bundle}, simulated=False, simulated_people=False)
    rig.baseline = np.zeros(len(NAMES)) if rested else None
    if head is not None:
        rig.estimator.head = Head(0, [1, 0, 0, 0], head)
    assert rig.run(1, 7)[-1].state == state

"""A simulated person and a robot that follows the advice."""

import numpy as np
import pytest

from edge import bundle
from edge.models import shipped_for
from host_tools.bench import loop
from tests.support import json_lines


@pytest.fixture(scope="module")
def model():
    return bundle.load("trust", shipped_for(["motion"]))


def test_a_drop_in_trust_slows_the_robot_with_nothing_worn(model):
    run = loop.shift(model, (7, 0), ("face", "motion"))
    assert run.speed.max() >= 80 and max(loop.delays_of(run)) < 15
    assert not loop.oscillates(run)


def test_high_trust_in_a_failing_robot_does_not_speed_it_up(model):
    run = loop.shift(model, (7, 0), ("face", "motion"), failing=True)
    assert run.trust[-6000:].mean() > 5 and run.speed[-6000:].max() <= 60


def test_the_judge_sees_swings_and_false_slow_downs():
    swinging = loop.Run(np.tile(np.repeat([90.0, 40], 200), 5), np.full(2000, 6.0), [])
    assert loop.oscillates(swinging) and len(loop.false_slowdowns(swinging, loop.SLOWER)) == 5


def test_the_demo_follows_a_suit_over_udp():
    assert any(
        "motion" in line["sensors"] for line in json_lines("demo", "--conduct", "--json", "--seconds", 9)
    )

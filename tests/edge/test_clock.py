import numpy as np
import pytest

from edge.signals.clock import DeviceClock


def fitted(taken, delay):
    clock = DeviceClock(125)
    for counter, arrival in enumerate(np.maximum.accumulate(taken + delay).tolist()):
        clock.observe(counter, arrival)
    return clock


@pytest.mark.parametrize("error", [-0.015, 0.0, 0.015])
def test_follows_a_wrong_clock_through_jitter(error):
    taken = 7 + np.arange(1250) / (125 * (1 + error))
    clock = fitted(taken, np.random.default_rng(0).uniform(0, 0.02, len(taken)))
    assert clock.time(1249) == pytest.approx(taken[-1], abs=0.001)
    assert clock.counter(taken[600]) == pytest.approx(600, abs=0.1)
    assert clock.plausible


def test_a_backlog_keeps_the_times_at_which_it_was_taken():
    taken = np.arange(1250) / 125
    clock = fitted(taken, np.where(taken > 6, 11 - taken, 0))
    assert clock.time(1249) == pytest.approx(taken[-1], abs=1e-6)


def test_follows_a_crystal_that_warms_up():
    taken = np.cumsum(1 / np.linspace(124, 124.1, 125 * 300))
    assert fitted(taken, 0).time(len(taken) - 1) == pytest.approx(taken[-1], abs=0.006)


@pytest.mark.parametrize("rate", [80, 200])
def test_a_device_at_another_rate_than_it_claims_is_not_believed(rate):
    assert not fitted(np.arange(1000) / rate, 0).plausible

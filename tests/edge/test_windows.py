import numpy as np
import pytest

from edge import events as ev
from edge.signals import quality
from edge.signals.resample import Resampler
from edge.windows import Windower
from firmware import wire
from tests.rig import look


@pytest.fixture(autouse=True)
def no_quality_gate(monkeypatch):
    """These signals are ramps, which tell the time. The gate has tests of its own."""
    monkeypatch.setattr(quality, "fault", lambda *_: "")


def board(seconds, rate=125.0, skip=lambda t: False, flags=lambda t: 0, delay=0.0):
    """A board whose ECG, in mV, is the time at which it was taken."""
    yield ev.Stream(0.0, "board", 125.0, 1e-4)
    for counter in range(int(seconds * rate)):
        if not skip(t := counter / rate):
            yield ev.Samples(
                t + delay, "board", counter, np.array([[round(t * 1e4), 26000 + counter % 2, flags(t)]])
            )


def trigno(seconds, rate=2000.0, right=lambda t: t):
    yield ev.Stream(0.0, "trigno", rate, 1000.0)
    for counter in range(0, int(seconds * rate), 27):
        t = (counter + np.arange(27)) / rate
        yield ev.Samples(t[-1], "trigno", counter, np.c_[t, right(t)] / 1000)


def cut(seconds, *sources, settings=None):
    """Each window, with the time at which it came."""
    windower = Windower(settings or ev.Settings())
    ticks = [ev.Tick(t) for t in np.arange(0.0005, seconds, 0.002).tolist()]
    events = sorted([event for source in sources for event in source] + ticks, key=lambda event: event.t)
    return [(window, event.t) for event in events for window in windower.feed(event)]


def sensors_at(windows, t):
    return next(window.sensors for window, _ in windows if window.t >= t)


@pytest.mark.parametrize("rate", [123.2, 125.0, 126.8])
def test_windows_end_together_every_108_ms_whatever_the_clocks(rate):
    windows = cut(20, board(20, rate), trigno(20))
    assert np.diff([window.t for window, _ in windows]) == pytest.approx(0.108)
    for window, fired in windows[30:]:
        ecg, emg = window.signals["ecg"], window.signals["emg_left"]
        assert (len(ecg), len(window.signals["gsr"]), len(emg)) == (375, 375, 272)
        assert -1e-4 <= window.t - ecg[-1] < 1 / rate + 1e-4
        assert window.t - emg[-1] == pytest.approx(0, abs=0.001)
        assert emg[-1] - emg[0] == pytest.approx(0.216, abs=0.001)
        assert fired - window.t < 0.016  # one Trigno frame


def test_a_step_waits_80_ms_for_a_live_source_and_not_at_all_for_a_dead_one():
    windows = cut(8, board(8), trigno(5))
    waits = {round(window.t, 1): fired - window.t for window, fired in windows}
    assert waits[5.2] == pytest.approx(0.08, abs=0.003)
    assert waits[7.0] < 0.003
    assert sensors_at(windows, 4.8) == ("ecg", "emg", "gsr")
    assert sensors_at(windows, 5.06) == ("ecg", "gsr")


def test_a_dropped_frame_is_stepped_over_and_nothing_is_invented():
    for window, _ in cut(8, board(8, skip=lambda t: t == 4))[28:]:
        samples = window.signals["ecg"] * 125
        assert samples == pytest.approx(samples.round(), abs=0.01)
        assert 500 not in samples.round()


def test_a_gap_masks_every_window_that_spans_it():
    windows = cut(9, board(9, skip=lambda t: 4 < t < 4.3))
    assert [sensors_at(windows, t) for t in (3.9, 4.1, 7.1, 7.4)] == [("ecg", "gsr"), (), (), ("ecg", "gsr")]


def test_a_lead_off_masks_only_ecg():
    windows = cut(9, board(9, flags=lambda t: wire.LEAD_N_OFF * (4 < t < 4.1)))
    assert [sensors_at(windows, t) for t in (4.05, 6.9, 7.2)] == [("gsr",), ("gsr",), ("ecg", "gsr")]


def test_a_trigno_sensor_that_sends_zeros_is_masked_alone():
    window, _ = cut(2, trigno(2, right=lambda t: t * (t < 1.9)))[-1]
    assert list(window.signals) == ["emg_left"]


def test_a_window_sees_only_blocks_placed_before_its_end():
    windower = Windower(ev.Settings(inputs=("blocks",)))
    windower.feed(ev.Placement(0.1, 1, 0))
    windower.feed(ev.Placement(0.25, 2, -3))
    risks = [window.risk[:2] for window in windower.feed(ev.Tick(0.33))]
    assert risks == [[0, -1], [0, -1], [0, 6]]


def test_f_is_masked_once_the_camera_goes_quiet():
    frames = [ev.Detections(t, t, []) for t in np.arange(1, 3, 0.2).tolist()]
    risks = {round(window.t): window.risk for window, _ in cut(4.4, frames)}
    assert (risks[0], risks[2], risks[4]) == (None, [-1] * 10, None)


@pytest.mark.parametrize(("written", "by"), [(0.9, "robot"), (-2.0, "person")])
def test_who_placed_comes_from_the_cabinet_while_it_is_fresh_and_else_from_the_turn(written, by):
    windower = Windower(ev.Settings())
    for event in [
        ev.Context(written, {"who": 2}),
        *(look(t, [(0, 0, 9, 9)]) for t in (1, 1.4)),
        ev.Tick(2),
    ]:
        windower.feed(event)
    assert [placement.by for placement in windower.tower.placements] == [by]


def test_a_pause_masks_the_body():
    windows = cut(6, board(6), [ev.Pause(4, True), ev.Pause(5, False)])
    assert [bool(sensors_at(windows, t)) for t in (3.5, 4.5, 5.5)] == [True, False, True]


@pytest.mark.parametrize("rate", [100, 256, 360, 496, 1000])
def test_resampling_keeps_the_band_and_removes_what_would_alias(rate):
    resample = Resampler(rate, 125, 375)
    t, out = np.arange(1 - resample.needs, 1) / rate, np.arange(-374, 1) / 125
    mains = np.sin(2 * np.pi * 100 * t) * (rate > 200)
    assert resample(np.sin(2 * np.pi * 10 * t) + mains)[4:-4] == pytest.approx(
        np.sin(20 * np.pi * out)[4:-4], abs=0.02
    )


def test_f_is_masked_when_part_of_the_tower_stays_out_of_sight():
    tower = [(0, 40, 40, 80), (0, 0, 40, 40)]
    frames = [look(t, tower if t < 1 else tower[:1]) for t in np.arange(0, 9, 0.2).tolist()]
    seen = {round(window.t): (window.risk is not None, window.doubtful) for window, _ in cut(8.4, frames)}
    assert (seen[0], seen[3], seen[8]) == ((True, False), (True, True), (False, True))


@pytest.mark.parametrize("level", [0.49, 0.002])
def test_a_gsr_module_that_is_open_with_its_trim_off_or_shorted_is_masked(level):
    events = list(board(4))
    for event in events[1:]:
        event.rows[0, 1] += round(level * 65536) - 26000
    assert sensors_at(cut(4, events), 3.5) == ("ecg",)


@pytest.mark.parametrize(
    ("channel", "values"),
    [
        ("gsr", lambda t: 0.001 * np.sin(9 * t)),
        ("gsr", lambda t: 2e5 + t),
        ("ecg", lambda t: np.sin(9 * t) * (t < 2)),
    ],
)
def test_what_no_body_gives_is_masked_in_a_file_too(channel, values):
    t = np.arange(500) / 125
    assert sensors_at(cut(4, [ev.Signal(0, channel, 125, t, values(t))]), 3.7) == ()

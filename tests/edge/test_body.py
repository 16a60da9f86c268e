"""Heartbeats, the quality gate, the last minute's features, and the rest baseline."""

from itertools import islice

import numpy as np
import pytest

from edge import events as ev
from edge.pipeline import Pipeline
from edge.signals import quality
from edge.signals.features import NAMES
from edge.signals.track import SHAPES
from edge.tower.outcomes import Counts
from edge.trust.record import Response
from edge.windows import Windower
from export import outcomes
from host_tools.bench import real
from host_tools.sim.body import Body
from tests.support import json_lines, write_session

RNG = np.random.default_rng(0)
T = np.arange(375) / 125
EMG_RATE = SHAPES["emg_left"][0]
FAST = np.arange(272) / EMG_RATE
PERSON = Body((3, 1), lambda _: 4)
ECG = np.concatenate([values for _, values in islice(PERSON.ecg(125), 2)])[:375]
EMG = next(PERSON.emg(EMG_RATE, 0))[1][:272]


def ecg_of(beats, t):
    return np.exp(-(((t[:, None] - beats) / 0.017) ** 2)).sum(1) + 0.25 * np.exp(
        -(((t[:, None] - beats - 0.25) / 0.06) ** 2)
    ).sum(1)


def windows(seconds, *marks, stride=9, **signals):
    windower, t = Windower(ev.Settings(), stride), np.arange(0, seconds, 0.008)
    for event in (*(ev.Signal(0, name, 125, t, values(t)) for name, values in signals.items()), *marks):
        windower.feed(event)
    return windower.feed(ev.Tick(seconds - 0.1))


def feature(window, name):
    return window.features[NAMES.index(name)]


@pytest.mark.parametrize(
    ("channel", "samples", "fault"),
    [
        ("ecg", ECG, ""),
        ("ecg", ECG + 0.1 * np.sin(2 * np.pi * 50 * T), ""),
        ("ecg", ECG + 2 * np.sin(2 * np.pi * 50 * T), "mains"),
        ("ecg", ECG + 2 * np.sin(2 * np.pi * 60 * T), "mains"),
        ("ecg", ECG + 40 * np.exp(-T), "settling"),
        ("ecg", ECG + 6 * np.sin(7 * T), "motion"),
        ("ecg", (ECG + 2 * np.sin(2 * T)).clip(None, ECG.mean() + 1), "clipped"),
        ("ecg", RNG.normal(0, 0.3, 375), "noise"),
        ("gsr", 5 + 0.8 / (1 + np.exp(-4 * (T - 1))), ""),
        ("gsr", 5 - 1.0 * (T > 2), "motion"),
        ("gsr", 1 + 1.3 * T, "settling"),
        ("gsr", 5 + RNG.normal(0, 0.1, 375), "noise"),
        ("emg_left", EMG, ""),
        ("emg_left", EMG + 0.3 * np.sin(2 * np.pi * 60 * FAST), "mains"),
        ("emg_left", EMG + np.sin(2 * np.pi * 5 * FAST), "motion"),
        ("emg_left", (EMG / EMG.std() * 11).clip(-11, 11), "clipped"),
        ("emg_left", RNG.normal(0, 0.05, 272), "noise"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_the_gate_names_what_is_wrong(channel, samples, fault):
    assert quality.fault(channel, samples) == fault


@pytest.mark.parametrize("noise", [0.0, 1.0])
def test_noise_or_a_flat_line_gives_unknown(trust, noise):
    pipeline = Pipeline(ev.Settings(), trust)
    for name, (rate, _) in SHAPES.items():
        t = np.arange(0, 60, 1 / rate)
        pipeline.feed(ev.Signal(0, name, rate, t, 5 * (name == "gsr") + noise * RNG.normal(0, 0.3, len(t))))
    assert {estimate.state for t in np.arange(0, 59, 0.1) for estimate in pipeline.feed(ev.Tick(t))} == {
        "unknown"
    }


def test_a_resistor_in_place_of_skin_is_masked_after_half_a_minute():
    cut = windows(40, gsr=lambda t: 5 + RNG.normal(0, 0.004, len(t)))
    assert (cut[10].sensors, cut[-1].sensors) == (("gsr",), ())


def test_beats_rate_and_variability_are_right_and_the_same_with_swapped_leads():
    intervals = 0.8 + 0.02 * (-1) ** np.arange(95)
    beats = np.cumsum(intervals)
    straight, swapped = (windows(70, ecg=lambda t, sign=sign: sign * ecg_of(beats, t)) for sign in (1, -1))
    found = [beat for window in straight for beat in window.beats]
    assert found == pytest.approx(beats[1 : 1 + len(found)], abs=0.002)
    assert len(found) >= 83
    assert np.exp(
        [feature(straight[-1], name) for name in ("heart_rate_60s", "heart_rmssd_60s")]
    ) == pytest.approx([75, 42], rel=0.03)
    assert [beat for window in swapped for beat in window.beats] == found


def test_listed_beats_stand_in_for_ecg_and_a_missed_one_is_no_variability():
    beats = [ev.Beat(t) for t in np.delete(np.arange(1, 50, 0.75), 40).tolist()]
    cut = windows(60, *beats)
    assert (cut[45].sensors, cut[-1].sensors) == (("ecg",), ())
    assert np.exp(
        [feature(cut[45], name) for name in ("heart_rate_60s", "heart_rmssd_60s")]
    ) == pytest.approx([80, 2])


def test_responses_are_phasic_and_leave_the_tonic_level():
    def responses(t):
        age = t % 15
        return 4 + 0.0005 * t + 0.6 * (np.exp(-age / 2) - np.exp(-age / 0.7))

    calm, aroused = (windows(70, gsr=gsr)[-1] for gsr in (lambda t: 4 + 0.0005 * t, responses))
    assert np.exp(feature(aroused, "skin_tonic_60s")) == pytest.approx(4.02, abs=0.02)
    assert feature(aroused, "skin_phasic_60s") > feature(calm, "skin_phasic_60s") + 1
    assert (feature(calm, "skin_responding_60s"), feature(aroused, "skin_responding_60s")) == (
        0,
        pytest.approx(0.12, abs=0.05),
    )


def test_nothing_at_a_step_depends_on_what_comes_after_it():
    beats = np.arange(0.5, 40, 0.8)
    one, other = (
        windows(
            40,
            ecg=lambda t, k=k: ecg_of(beats, t) * np.where(t > 20, k, 1),
            gsr=lambda t, k=k: 5 + np.sin(t) / 9 + k * (t > 20),
        )
        for k in (1, 3)
    )
    assert all(
        np.array_equal(a.features, b.features, equal_nan=True)
        for a, b in zip(one, other, strict=True)
        if a.t < 20
    )


@pytest.mark.parametrize(("rest_s", "level"), [(40, 2), (10, None)])
def test_the_baseline_is_the_first_rest_that_is_long_enough(rest_s, level):
    phases = [ev.Phase(0, "rest"), ev.Phase(rest_s, "task")]
    baseline = windows(90, *phases, gsr=lambda t: 2 + np.sin(t) / 20 + np.clip(t - 45, 0, 10) / 5)[
        -1
    ].baseline
    assert level == (
        None if baseline is None else pytest.approx(np.exp(baseline[NAMES.index("skin_level_now")]), abs=0.02)
    )


def test_without_a_tower_the_cabinets_counts_are_the_outcomes():
    counts = Counts()
    story = [(5, 2), (5, 2), (6, 2), (6, 3), (7, 3), (-1, -1), (8, 3), (1, 0)]
    got = [
        [o.success for o in counts.feed(ev.Context(0, {"step": step, "failures": failures}))]
        for step, failures in story
    ]
    assert got == [[], [], [True], [False], [], [], [True], [True]]
    contexts = [ev.Context(t, {"failures": t}) for t in (1, 2)]
    (window,) = (window for window in windows(5, *contexts) if window.outcomes)
    assert (window.risk, window.outcomes) == (None, [(False, True)])


def test_replay_prints_beats(tmp_path):
    lines = json_lines("replay", write_session(tmp_path, 20, start=1.7e9), "--topic", "beats")
    assert [line["t"] for line in lines] == pytest.approx(1.2 + 0.8 * np.arange(len(lines)), abs=0.003)
    assert len(lines) >= 22


@pytest.mark.real_data
def test_the_response_to_outcomes_is_what_the_ratings_give(data):
    fitted = outcomes.fit(*outcomes.read_ratings(data / "trust-ratings/ratings.csv"))
    assert fitted == pytest.approx(vars(Response()), abs=1e-3)


@pytest.mark.real_data
@pytest.mark.parametrize(("record", "least"), [("mitdb/118", 0.998), ("nstdb/118e06", 0.95)])
def test_beats_of_a_person_whom_the_network_has_not_met(data, record, least):
    hits, found, true = real.beat_counts(data / f"{record}.hea")
    assert 2 * hits / (found + true) > least

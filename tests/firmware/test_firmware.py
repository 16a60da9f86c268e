"""The real firmware files, under a real MicroPython, against the virtual ADS1292R."""

import json
import shutil
import subprocess
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

from edge.events import Samples, Stream
from edge.signals import units
from edge.sources.board import BoardProtocol
from firmware import wire
from tests.support import ROOT

HERE = Path(__file__).parent


@pytest.fixture
def run(micropython):
    def run(script, given=""):
        command = [micropython, "-X", "heapsize=16m", HERE / script]
        done = subprocess.run(
            command, env={"MICROPYPATH": str(ROOT)}, input=given, capture_output=True, text=True, timeout=120
        )
        assert done.returncode == 0, done.stdout + done.stderr
        return json.loads(done.stdout)

    return run


@pytest.fixture
def desk(run, tmp_path):
    def desk(seconds=3, mv=lambda t: 0 * t, us=lambda t: 5 + 0 * t, start=1.2, sends=(), test=False, **plan):
        t = np.arange(1000 * seconds) / 1000
        np.c_[mv(t), us(t)].astype("<f4").tofile(tmp_path / "feed")
        protocol = BoardProtocol(test)
        sends = sorted([(start, protocol.start()), *sends])
        shutil.copy(ROOT / "firmware/main.py", tmp_path)
        plan |= {
            "flash": str(tmp_path),
            "feed": str(tmp_path / "feed"),
            "sends": [(at, data.hex()) for at, data in sends],
        }
        seen = SimpleNamespace(protocol=protocol, **run("desk.py", json.dumps(plan)))
        lines = (line.split(",") for line in (tmp_path / "received").read_text().splitlines())
        seen.received = [(float(at), data) for at, data in lines]
        seen.events = [e for at, data in seen.received for e in protocol.receive(bytes.fromhex(data), at)]
        if runs := [event for event in seen.events if isinstance(event, Samples)]:
            seen.counters = np.concatenate([e.counter + np.arange(len(e.rows)) for e in runs])
            seen.rows = np.concatenate([e.rows for e in runs])
            seen.times = np.concatenate([[e.t] * len(e.rows) for e in runs])
            seen.mv, seen.us = units.convert(seen.events[0], seen.rows).T
        return seen

    return desk


def test_sets_the_chip_up_for_125_hz_with_lead_off(desk):
    assert desk().registers == [0x73, 0x00, 0xE0, 0x10, 0x81, 0x00, 0x2C, 0x0C, 0x00, 0x02, 0x03, 0x0C]


def test_what_is_on_the_skin_comes_out_in_physical_units(desk):
    seen = desk(
        5,
        mv=lambda t: np.where(t < 3, -1.5, 250.0),
        us=lambda t: np.where(t < 3, 2.0, 18.0),
        faults=[(0, "pico.skin.noise = 0")],
    )
    assert seen.events[0].rate == 125
    before, after = seen.times < 2.99, seen.times > 3.05
    assert seen.mv[before] == pytest.approx(-1.5, abs=4e-3)
    assert seen.mv[after] == pytest.approx(250, abs=4e-3)
    assert seen.us[before] == pytest.approx(2, abs=0.03)
    assert seen.us[after] == pytest.approx(18, abs=0.05)


def test_oversampling_leaves_a_quarter_of_the_adcs_noise_and_adds_no_bias(desk):
    seen = desk(10, us=lambda t: 2 + 0 * t, faults=[(0, "pico.skin.noise = 4")])
    assert (seen.rows[:, 1] / 16).std() == pytest.approx(4 / 4, rel=0.15)
    assert seen.us.mean() == pytest.approx(2, abs=0.03)


@pytest.mark.parametrize("error", [-0.015, 0.015])
def test_every_sample_comes_once_at_the_chips_own_rate(desk, error):
    seen = desk(6, clock_error=error)
    assert seen.counters.tolist() == list(range(len(seen.counters)))
    assert np.polyfit(seen.times, seen.counters, 1)[0] == pytest.approx(125 * (1 + error), abs=0.05)


def test_a_lead_off_is_flagged_and_leaves_gsr_alone(desk):
    seen = desk(4, mv=lambda t: np.where((t > 2) & (t < 3), np.nan, 1.0))
    off = (seen.times > 2.05) & (seen.times < 3)
    assert (seen.rows[off, 2] == wire.LEAD_P_OFF | wire.LEAD_N_OFF).all()
    assert np.isnan(seen.mv[off]).all()
    assert seen.mv[seen.times > 3.1] == pytest.approx(1, abs=4e-3)
    assert np.isfinite(seen.us).all()


def test_open_gsr_electrodes_are_no_reading(desk):
    assert np.isnan(desk(us=lambda t: t * np.nan).us).all()


def test_the_trigger_marks_the_very_sample_of_its_pulse(desk):
    seen = desk(sends=[(2.0, wire.pack(wire.TRIGGER))])
    (marked,) = np.flatnonzero(seen.rows[:, 2] & wire.MARK)
    (pulse,) = seen.pulses
    # Samples go out in pairs, straight after the second.
    assert pulse == pytest.approx(seen.times[marked] - 0.008 * (marked % 2 == 0), abs=0.001)


def test_a_stalled_host_loses_nothing_though_a_frame_is_cut(desk):
    seen = desk(9, deaf=(2, 7))
    assert seen.counters.tolist() == list(range(len(seen.counters)))
    assert len(seen.counters) > 125 * 7.5
    assert seen.protocol.decoder.dropped == 0


def test_past_the_rings_end_the_counter_shows_the_gap(desk):
    seen = desk(18, deaf=(2, 16))
    steps = np.diff(seen.counters)
    assert steps[steps != 1].tolist() == [pytest.approx(2 * 125, abs=5)]


def test_noise_from_the_host_changes_nothing(desk):
    seen = desk(sends=[(0.1, b"\x03"), (2.0, b"AT+GCAP\r\x03\x04" + wire.pack(wire.EXIT)[:-1] + b"?")])
    assert seen.times[-1] > 2.9


def test_after_exit_the_repl_has_eight_seconds_until_the_watchdog(desk):
    seen = desk(12, sends=[(2.0, wire.pack(wire.EXIT))])
    assert b">>> " in bytes.fromhex(seen.received[-1][1])
    assert seen.reset_at == pytest.approx(10, abs=0.05)


def test_the_watchdog_resets_a_hung_board_and_no_other(desk):
    assert desk(6, faults=[(2.0, "pico.hung = True")]).reset_at == pytest.approx(4, abs=0.05)
    assert desk(9, deaf=(2, 9)).reset_at is None


@pytest.mark.parametrize(
    "fault",
    [
        "pico.chip.next_ready = 1e18",
        "pico.chip.reset()",
        "pico.chip.frozen = True",
        "pico.chip.registers[1] = 2",  # 500 samples a second
    ],
)
def test_a_stuck_or_reset_chip_is_restarted_as_a_new_stream(desk, fault):
    seen = desk(4, mv=lambda t: t, faults=[(2.0, fault)])
    _, again = (event for event in seen.events if isinstance(event, Stream))
    assert 2 < again.t < 2.3
    assert seen.mv[-1] == pytest.approx(4, abs=0.05)
    assert np.nanmax(abs(seen.mv - seen.times)) < 0.06
    assert seen.registers[1:3] == [0x00, 0xE0]


def test_a_missed_interrupt_is_a_gap_in_the_counter(desk):
    seen = desk(faults=[(2.0, "pico.deaf_until = pico.now + 24_000")])
    assert sorted(np.diff(seen.counters))[-2:] == [1, 4]


def test_the_same_start_again_keeps_the_stream_and_its_backlog(desk):
    protocol = BoardProtocol()
    seen = desk(6, deaf=(2, 5), start=9, sends=[(at, protocol.start()) for at in (1.2, 3.0, 4.0)])
    frames = wire.Decoder().feed(b"".join(bytes.fromhex(data) for _, data in seen.received))
    assert [word for _, word, _, _ in frames[2:]] == list(range(len(frames) - 2))


def test_the_test_signal_is_never_taken_for_ecg(desk):
    seen = desk(test=True)
    assert abs(seen.rows[:, 0]) == pytest.approx(20_972, abs=70)
    assert np.isnan(seen.mv).all()


@pytest.mark.parametrize("noise", [0.5, 1, 4, 8])
@pytest.mark.parametrize("slope", [0.01, -0.01])
def test_a_drift_across_a_wide_code_makes_no_skin_response(desk, slope, noise):
    seen = desk(40, us=lambda t: 7.16 + slope * (t - 20), faults=[(0, f"pico.skin.noise = {noise}")])
    assert (seen.rows[:, 2] & wire.WIDE_CODE).sum() > 5 * 125
    seconds = seen.us[: len(seen.us) // 125 * 125].reshape(-1, 125).mean(1)
    # The smallest response that anyone counts is 0.03.
    assert abs(np.diff(seconds)).max() < 0.025


def test_a_real_response_through_a_wide_code_keeps_most_of_its_size(desk):
    seen = desk(6, us=lambda t: 6.9 + 0.5 * np.clip(t - 3, 0, 1))
    assert seen.us[-50:].mean() - seen.us[:50].mean() == pytest.approx(0.5 - 0.13, abs=0.02)


def test_a_miswired_chip_is_named(desk):
    seen = desk(faults=[(0.5, "pico.chip.exchange = lambda *_: 0xFF")])
    assert seen.events == []
    assert "ADS1292R's ID reads 0xff" in seen.protocol.fault


def test_sampling_allocates_nothing_and_the_counter_wraps(run):
    frames, kept, broken = run("locked_heap.py")
    assert [word for _, word, _, _ in frames] == [wire.COUNTER_MASK - 1, wire.COUNTER_MASK, 0, 3]
    assert frames[0][2:] == [-(2**23) << 8, 65520]
    assert (kept, broken) == (12 * 125, True)

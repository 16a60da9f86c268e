"""cotrust bench measures what it says. How fast things are is no test's business."""

import json
import subprocess

import pytest

from host_tools.bench import USUAL
from host_tools.bench.latency import Step, delays_of
from host_tools.bench.timing import cost_of
from host_tools.cell.sent import Sent
from tests.support import COTRUST, ROOT, json_lines


def test_stages_are_timed_at_both_sizes_and_beside_neurokit():
    rows = {row["what"]: row["value"] for row in json_lines("bench", "--only", "stages", "--json")}
    assert rows.keys() >= {
        f"a step: signal processing{size}{rival}"
        for size in ("", ", ten times the rates")
        for rival in ("", ", against NeuroKit2")
    }
    assert min(rows.values()) > 0


def test_a_sample_is_taken_before_it_arrives_and_arrives_before_the_register():
    rows = {
        row["what"]: row["value"]
        for row in json_lines("bench", "--only", "latency", "--seconds", 5, "--json")
    }
    arrival, taken = (
        rows[f"last sample's {name} to the register, median"] for name in ("arrival", "acquisition")
    )
    assert 0 < arrival < taken


def test_delays_count_from_the_last_to_arrive_and_the_first_to_be_taken():
    class Cell:
        sent = (
            Sent("board", 1.001, 9, 1.0, 0.008),
            Sent("board", 1.017, 11, 1.016, 0.008),
            Sent("trigno", 1.020, 101, 1.019, 0.001),
            Sent("board", 1.033, 13, 1.032, 0.008),
        )

        def report(self, wait):
            pass

    (arrival,), (acquisition,) = delays_of([Step(1.040, {"board": 10, "trigno": 95})], Cell())
    assert (arrival, acquisition) == pytest.approx((0.020, 0.032))


def test_a_commands_memory_is_its_own_and_not_the_benchmarks():
    ballast = b"1" * 200_000_000
    assert cost_of([COTRUST[0], "-c", "b'1' * 50_000_000"]).mb == pytest.approx(60, abs=15), len(ballast)


@pytest.mark.slow
def test_all_that_runs_unasked_runs():
    lines = subprocess.check_output([*COTRUST, "bench", "--seconds", "5", "--json"], cwd=ROOT).splitlines()
    assert {json.loads(line)["bench"] for line in lines} == USUAL.keys()

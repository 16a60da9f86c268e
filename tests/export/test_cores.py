import os

import pytest

from edge.errors import UserError
from export.cores import on_all_cores


@pytest.fixture(autouse=True)
def three_cores(monkeypatch):
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: {0, 1, 2})


def test_results_come_in_order_from_other_processes():
    done = on_all_cores(lambda number: (number, os.getpid()), range(20), "counting", "numbers")
    numbers, processes = zip(*done, strict=True)
    assert numbers == tuple(range(20))
    assert os.getpid() not in processes


def test_a_jobs_error_and_its_death_are_each_one_line():
    def refuse(number):
        raise UserError(f"file {number} is bad")

    with pytest.raises(UserError, match="file 0 is bad"):
        on_all_cores(refuse, range(5), "reading", "files")
    with pytest.raises(UserError, match="killed while reading"):
        on_all_cores(lambda _: os.kill(os.getpid(), 9), range(5), "reading", "files")

"""Timing that is fair on a busy machine."""

import os
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from statistics import median
from typing import NamedTuple

from edge.errors import UserError
from edge.link import log

# So that children find this very package, wherever they run.
ENVIRONMENT = os.environ | {"PYTHONPATH": str(Path(__file__).parents[2])}
COTRUST = (sys.executable, "-m", "host_tools.cli")
RIVAL = (sys.executable, "-m", "host_tools.bench.rivals")


class Cost(NamedTuple):
    seconds: float
    mb: float


def median_ms(*jobs: Callable[[], object], rounds: int, burst: int = 1) -> list[float]:
    """The jobs take turns, of `burst` calls, so that a busy moment is the same for each."""
    times: list[list[float]] = [[] for _ in jobs]
    for _ in range(rounds // burst):
        for job, own in zip(jobs, times, strict=True):
            for _ in range(burst):
                start = time.perf_counter()
                job()
                own.append(time.perf_counter() - start)
    return [1000 * median(own) for own in times]


def cost_of(command: Sequence[object], may_fail: bool = False, /, **environment: str) -> Cost:
    """Of a command as a user would run it, from its start to its end."""
    done = subprocess.run(
        [sys.executable, "-S", Path(__file__).with_name("stopwatch.py"), *map(str, command)],
        stdin=subprocess.DEVNULL,
        env=ENVIRONMENT | environment,
        capture_output=True,
        text=True,
    )
    seconds, mb, status = map(float, done.stdout.split() or (0, 0, 1))
    if status and not may_fail:
        raise UserError(
            f"a command failed ({done.stderr.strip()[-300:]}); put that right, and run this again"
        )
    return Cost(seconds, mb)


def row(what: str, cost: Cost) -> tuple[str, float, str]:
    return what, cost.seconds, f"s, in {cost.mb:.0f} MB"


def beside(what: str, rival: str, theirs: float, ours: float, unit: str) -> tuple[str, float, str]:
    return f"{what}, against {rival}", theirs / ours, f"times as fast ({theirs:.3g} {unit})"


@cache
def installed(*modules: str) -> bool:
    """A Pi has neither the rivals nor a laptop's extras. What needs them is left out, and that is said."""
    if missing := [name for name in modules if not find_spec(name)]:
        log.warning("  (left out: what needs %s)", " and ".join(missing))
    return not missing

"""Timing that is fair on a busy machine."""

import time
from collections.abc import Callable

import numpy as np


def median_ms(*jobs: Callable[[], object], rounds: int, burst: int = 1) -> list[float]:
    """The jobs take turns, of `burst` calls, so that a busy moment is the same for each."""
    times: list[list[float]] = [[] for _ in jobs]
    for _ in range(rounds // burst):
        for job, own in zip(jobs, times, strict=True):
            for _ in range(burst):
                start = time.perf_counter()
                job()
                own.append(time.perf_counter() - start)
    return (1000 * np.median(times, 1)).tolist()

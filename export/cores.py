"""Jobs that need nothing of one another, such as one for each session, spread over the cores."""

import multiprocessing
import os
import signal
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from functools import partial
from typing import Any, TypeVar

from tqdm import tqdm

from edge.errors import UserError

Item = TypeVar("Item")
Result = TypeVar("Result")
_work: Callable[[int], Any]


def on_all_cores(job: Callable[[Item], Result], items: Sequence[Item], doing: str, unit: str) -> list[Result]:
    """The results, in order. The workers are forked, so only those need to pickle."""
    shown = partial(tqdm, desc=doing, total=len(items), unit=f" {unit}", disable=None)
    if (count := min(len(items), len(os.sched_getaffinity(0)))) < 2:
        return list(shown(map(job, items)))
    fork = multiprocessing.get_context("fork")
    with ProcessPoolExecutor(count, fork, _begin, (lambda at: job(items[at]),)) as pool:
        try:
            return list(shown(pool.map(_do, range(len(items)))))
        except BrokenProcessPool:
            raise UserError(
                f"a process was killed while {doing}; free some memory, and run this again"
            ) from None
        finally:
            pool.shutdown(cancel_futures=True)


def _begin(work: Callable[[int], Any]) -> None:
    global _work
    _work = work
    os.nice(10)  # on a Pi, the service comes first
    for stop in (signal.SIGINT, signal.SIGTERM):
        signal.signal(stop, signal.SIG_DFL)  # without a word; the parent speaks
    threading.Thread(target=_end_with_parent, daemon=True).start()


def _end_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)


def _do(at: int) -> Any:
    return _work(at)

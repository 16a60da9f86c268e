"""Listens to a board through the service's own driver, and runs its self-test."""

import time
from contextlib import closing
from typing import Any

import numpy as np
from numpy.typing import NDArray

from edge.errors import UserError
from edge.events import Samples, Stream
from edge.link import Status
from edge.service import wait_readable
from edge.signals.clock import MAX_DRIFT, DeviceClock
from edge.sources.board import Board
from firmware import wire

_PATIENCE_S = 12.0  # a board that was left at the REPL is back after 8
_TEST_MV = 2420 / 2400
_TEST_S = 2.5


class _Quiet(Status):
    def report(self, trouble: str) -> None:
        self.trouble = trouble


class Probe:
    def __init__(self, port: str, test: bool = False) -> None:
        self.board = Board(port, time.monotonic, patient=True, test=test)
        self.board.status = _Quiet("board")
        self.stream: Stream | None = None

    def rows(self, seconds: float) -> NDArray[Any]:
        """So many seconds of ECG, GSR and flags, from now on and with no restart among them."""
        runs: list[Samples] = []
        since = time.monotonic()
        while not (self.stream and runs and runs[-1].t - runs[0].t >= seconds):
            if self.board.protocol.fault or time.monotonic() > since + seconds + _PATIENCE_S:
                cause = self.board.protocol.fault or self.board.status.trouble
                raise UserError(f"board: {cause or 'it keeps restarting its ADS1292R; check the DRDY wire'}")
            for event in self.board.poll(wait_readable(self.board.descriptors(), 0.1)):
                if isinstance(event, Stream):
                    self.stream, self.clock, runs = event, DeviceClock(event.rate), []
                elif isinstance(event, Samples):
                    self.clock.observe(event.counter + len(event.rows) - 1, event.t)
                    runs.append(event)
        return np.concatenate([run.rows for run in runs])

    def close(self) -> None:
        self.board.close()


def self_test(port: str) -> dict[str, Any]:
    """The chip's own square wave must arrive at its size and its pace. Raises UserError if it does not."""
    with closing(Probe(port, test=True)) as probe:
        rows = probe.rows(_TEST_S)
    assert probe.stream
    mv = rows[:, 0] * probe.stream.mv_per_count
    low, high = np.quantile(mv, [0.2, 0.8]).tolist()
    halves = np.diff(np.flatnonzero(np.diff(mv > (low + high) / 2)))
    rate, gsr = 1 / probe.clock.period, float(rows[:, 1].mean() / wire.GSR_FULL_SCALE)
    if probe.board.protocol.decoder.dropped > 2:  # an earlier stream may have left a cut frame
        raise UserError("frames arrive damaged; change the USB cable")
    if abs((high - low) / 2 / _TEST_MV - 1) > 0.05:
        raise UserError(
            f"the ADS1292R's test signal is ±{(high - low) / 2:.3f} mV, not ±{_TEST_MV:.3f}; "
            "check its supply, and that its jumper is set for 3.3 V"
        )
    if len(halves) < 2 or abs(np.median(halves) - 62.5) > 3 or abs(rate / 125 - 1) > 0.95 * MAX_DRIFT:
        raise UserError("the ADS1292R's clock is off; check that its CLKSEL pin is high, and its DRDY wire")
    if not 0.02 < gsr < 0.75:
        raise UserError(
            f"the GSR input is at {gsr:.0%} of 3.3 V; check the Grove module's wires, and its trim"
        )
    return {
        "test_mv": round((high - low) / 2, 4),
        "rate": round(rate, 1),
        "gsr_level": round(gsr, 3),
        "gsr_calibrated": probe.board.protocol.calibrated,
    }

"""The board's link: what gets through damage, and how well the two clocks agree."""

from collections import deque

import numpy as np

from edge.events import Samples, Settings, Stream, Tick
from edge.signals.clock import DeviceClock
from edge.sources.board import BoardProtocol
from edge.windows import Windower
from firmware import wire
from host_tools.bench import Rows

_BATCH = 1000


def links() -> Rows:
    wrong, lost = through_damage(1_000_000)
    yield "wrong samples accepted, of a million damaged frames", wrong, ""
    yield "whole frames lost among them, of a million", lost, ""
    errors, reported = np.array([clock_run(seed) for seed in range(2000)]).T
    yield "clocks within 1 ms after 10 s", 100 * float(np.mean(errors <= 0.001)), "% of 2000 runs"
    yield "their error, p99", 1000 * float(np.quantile(errors, 0.99)), "ms"
    yield "the fit's own report, median", 1000 * float(np.median(reported)), "ms"
    yield "runs in which that covers the error", 100 * float(np.mean(errors <= reported)), "%"
    errors = np.concatenate([sleeping_run(seed) for seed in range(100)])
    yield (
        "within 1 ms from 10 to 100 s, with the loop asleep when it may",
        100 * np.mean(errors <= 0.001),
        "% of steps",
    )


def greeting(start: bytes, version: int = wire.VERSION) -> bytes:
    """A board's answer to that START."""
    ((_, token, _, _), *_) = wire.Decoder().feed(start)
    return wire.pack(wire.CALIBRATION, token, 0, 1 << 15) + wire.pack(
        wire.READY, token, 403_333, version << 12 | 125
    )


def through_damage(count: int) -> tuple[int, int]:
    """Every other frame is damaged. Returns how many wrong samples were accepted, and whole ones lost."""
    rng, protocol = np.random.default_rng(0), BoardProtocol()
    protocol.receive(greeting(protocol.start()), 0)
    wrong = lost = 0
    for first in range(0, 2 * count, 2 * _BATCH):
        rows = np.column_stack(
            [rng.integers(*span, 2 * _BATCH) for span in ((-(2**23), 2**23), (0, 2**16), (0, 64))]
        )
        frames = [
            wire.pack(wire.SAMPLE, first + at, ecg << 8 | flags, gsr)
            for at, (ecg, gsr, flags) in enumerate(rows.tolist())
        ]
        frames[::2] = [_damaged(frame, rng) for frame in frames[::2]]
        lost += _BATCH
        for run in protocol.receive(b"".join(frames), 0):
            assert isinstance(run, Samples)
            for at, row in enumerate(run.rows.tolist(), run.counter - first):
                wrong += not (0 <= at < len(rows) and row == rows[at].tolist())
                lost -= at % 2
    return wrong, lost


def _damaged(frame: bytes, rng: np.random.Generator) -> bytes:
    kind, at, length = rng.integers((5, wire.SIZE - 2, 8)).tolist()
    at, length = at + 1, length + 1
    if kind == 0:  # some bits, anywhere
        flips = sum(1 << bit for bit in set(rng.integers(8 * wire.SIZE, size=length).tolist()))
        return (int.from_bytes(frame) ^ flips).to_bytes(wire.SIZE)
    return [
        frame[:at] + rng.bytes(length) + frame[at + length :],
        frame[:at] + frame[at + length :],
        frame[:at] + rng.bytes(length) + frame[at:],
        wire.SYNC + rng.bytes(wire.SIZE - 2),
    ][kind - 1]


def clock_run(seed: int) -> tuple[float, float]:
    """After ten seconds: the error in the last sample's time, and what the fit says that it may be."""
    clock, pairs = DeviceClock(125), _jittery(seed, 10)
    for counter, _, arrival in pairs:
        clock.observe(counter, arrival)
    counter, taken, _ = pairs[-1]
    return abs(clock.time(counter) - taken), clock.error


def sleeping_run(seed: int) -> list[float]:
    """That error at each step after the first ten seconds, with samples read only when the loop would."""
    pairs = deque(_jittery(seed, 100))
    windower, errors, read = Windower(Settings(start := pairs[0][1])), [], 0
    windower.feed(Stream(now := start, "board", 125.0, 1.0))
    while len(pairs) > 20:
        until, resting = windower.wake(now)
        now = max(now, until if resting else min(until, pairs[0][2]))
        if not resting and pairs[0][2] <= now:
            while pairs[0][2] <= now:
                counter, taken, _ = pairs.popleft()
            windower.feed(Samples(now, "board", read, np.zeros((counter + 1 - read, 3), np.int32)))
            read = counter + 1
        if windower.feed(Tick(now)) and now > start + 10:
            errors.append(abs(windower.clocks["board"].time(counter) - taken))
    return errors


def _jittery(seed: int, seconds: int) -> list[tuple[int, float, float]]:
    """Each pair's counter, time and arrival, from a clock that is 1.5% off and with 0 to 20 ms of jitter."""
    rng, counters = np.random.default_rng(seed), np.arange(1, 125 * seconds, 2)
    taken = rng.uniform(0, 100) + counters / (125 * (1 + rng.choice([-0.015, 0.015])))
    arrivals = np.maximum.accumulate(taken + rng.uniform(0, 0.02, len(taken)))
    return list(zip(counters.tolist(), taken.tolist(), arrivals.tolist(), strict=True))

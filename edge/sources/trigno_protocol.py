"""What the Trigno Control Utility is asked, and how its rows are read. No I/O."""

from collections.abc import Generator, Iterable
from contextlib import suppress

import numpy as np

from edge.events import Event, Samples

SLOTS = 16
_ROW = 4 * SLOTS
# Its floats are volts, but always whole steps of its converter. Kept as those, they record in half the space.
MV_PER_COUNT = 11 / 65535
_COUNTS_A_VOLT = 1000 / MV_PER_COUNT
# Later than usual by this much, for this long, is no longer jitter. The usual may drift by this share.
_LATE_S, _LATE_FOR_S, _DRIFT = 0.08, 1.5, 0.02


class TrignoError(Exception):
    """The server is not what we need. Its text is the cause and the cure."""


class Rows:
    """Cuts the data port's bytes into rows, and picks out the two muscles."""

    def __init__(self, starts: dict[int, int], left: int, right: int, first: int | None = None) -> None:
        """`starts` is the start index of each sensor that is on, counting from `first` if that is known."""
        self.off = [slot for slot in (left, right) if slot not in starts]  # these read as zeros
        self.counter = 0
        self._starts, self._slots = starts, (left, right)
        self._bases = (1, 0) if first is None else (first,)
        self._base: int | None = None
        self._rest = b""

    def receive(self, data: bytes, t: float) -> list[Event]:
        data = self._rest + data
        count = len(data) // _ROW
        self._rest = data[count * _ROW :]
        if not count:
            return []
        # So few numbers come at a time that numpy would take three times as long.
        volts = memoryview(data)[: count * _ROW].cast("f")
        if self._base is None and (live := {at % SLOTS for at, value in enumerate(volts) if value}):
            self._base = self._find_base(live)
        sides = [
            [0] * count
            if self._base is None or slot in self.off
            else _counts(volts[self._starts[slot] - self._base :: SLOTS])
            for slot in self._slots
        ]
        self.counter += count
        return [Samples(t, "trigno", self.counter - count, np.array(sides, np.int32).T)]

    def _find_base(self, live: set[int]) -> int | None:
        """Clients disagree on whether start indices count from 0 or 1, so see which fits the data."""
        ours = [self._starts[slot] for slot in self._slots if slot not in self.off]
        bases = [base for base in self._bases if all(0 <= start - base < SLOTS for start in ours)]
        if not bases:
            raise TrignoError("the sensors' data is not among the 16 EMG columns; pair them in lower slots")
        starts = self._starts.values()
        fits = {base: len(live & {at - base for at in starts}) for base in bases if base <= min(starts)}
        best = [base for base, count in fits.items() if count == max(fits.values())] or bases
        # While it could be either, one muscle might pass for the other, so there is no data yet.
        return best[0] if len(best) == 1 else None


def _counts(volts: Iterable[float]) -> list[int]:
    """NaN and nonsense are as a sensor that is off."""
    return [round(value * _COUNTS_A_VOLT) if -1 < value < 1 else 0 for value in volts]


class Lag:
    """Rows have no counter, so after a loss all later ones seem old. Only a fresh start cures that."""

    def __init__(self) -> None:
        self._usual, self._on_time_at, self._late_since = np.inf, 0.0, np.inf

    def check(self, now: float, seconds: float) -> None:
        """So many seconds of rows have come."""
        if (lag := now - seconds) < self._usual + _LATE_S:
            self._usual = min(lag, self._usual + _DRIFT * (now - self._on_time_at))
            self._on_time_at, self._late_since = now, np.inf
        else:
            self._late_since = min(self._late_since, now)
        if now - self._late_since > _LATE_FOR_S:
            raise TrignoError(
                "its rows have fallen behind; restarting it. If this repeats, check the network"
            )


def set_up(
    left: int, right: int, arm: bool, first: int | None = None
) -> Generator[str, str, tuple[float, Rows]]:
    """The commands that ready the server, each given its reply. Returns the rate and the row reader."""
    if (yield "MASTER?") == "NO":
        yield "MASTER"  # a connection of ours that died may still hold it
    yield "STOP"
    # Without compatibility each sensor has its own rate, which for the paper's is 1259.26 Hz.
    if (yield "ENDIAN LITTLE") != "OK" or (yield "BACKWARDS COMPATIBILITY OFF") == "CANNOT COMPLETE":
        raise TrignoError("the server refuses its settings; stop any other program that is using it")
    yield f"TRIGGER START {'ON' if arm else 'OFF'}"
    yield "TRIGGER STOP OFF"
    starts = {}
    for slot in range(1, SLOTS + 1):
        if (yield f"SENSOR {slot} PAIRED?") == "YES":
            if (yield f"SENSOR {slot} ACTIVE?") != "NO":  # one in its cradle answers nonsense
                starts[slot] = int(_number((yield f"SENSOR {slot} STARTINDEX?")))
        elif slot in (left, right):
            raise TrignoError(f"no sensor is paired in slot {slot}; pair one, or set trigno.left and right")
    if not {left, right} & starts.keys():
        raise TrignoError(f"sensors {left} and {right} are off; take them out of their cradle")
    samples, interval = _number((yield "MAX SAMPLES EMG?")), _number((yield "FRAME INTERVAL?"))
    if not (interval > 0 and 400 <= samples / interval <= 10_000):
        raise TrignoError(f"{samples:g} samples in {interval:g} s is not raw EMG; change the sensors' mode")
    return samples / interval, Rows(starts, left, right, first)


def _number(reply: str) -> float:
    with suppress(ValueError):
        if np.isfinite(number := float(reply.replace(",", "."))):  # Windows may write a decimal comma
            return number
    raise TrignoError(f"got {reply[:40]!r} for a number; check trigno.command_port")

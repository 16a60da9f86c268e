"""Maps a device's sample counter to our time, following its drift."""

from bisect import bisect_left
from collections import deque
from math import inf

# The ADS1292R's oscillator is good to 1.5% over temperature.
MAX_DRIFT = 0.025
# Old arrivals count for between one and two of these, so that the fit follows a warming crystal.
MEMORY_S = 30.0
# The line lies among the quickest arrivals. With jitter of any shape, it is as a rule nearer to the truth
# than so many of the latest are to it.
_QUICKEST, _LATEST = 16, 1024
# A fit is steady while quick arrivals crowd so closely that a few of them would do. That is judged so often.
_STEADY_S, _CROWD_S = 4.0, 0.0005

Point = tuple[float, float]


class Clock:
    """A straight line from counter to time. As made, the counter is the time, as in a file."""

    period = 1.0
    origin = 0.0
    plausible = steady = True
    delay = 0.0  # the part of the link's that never varies, where a trigger has shown it

    @property
    def error(self) -> float:
        """How far off the newest sample's time may be, in seconds, a fixed delay aside."""
        return 0.0

    def time(self, counter: float) -> float:
        return self.origin - self.delay + self.period * counter

    def counter(self, time: float) -> float:
        return (time + self.delay - self.origin) / self.period

    def observe(self, counter: float, arrival: float) -> None:
        """Learn that this sample arrived then."""


class DeviceClock(Clock):
    """The highest line that no sample arrived before.

    A link only ever adds delay, so the truth lies along the lower edge of the arrivals, where a
    least-squares fit would be dragged up by every stall. The best such line is the edge of their
    lower convex hull that spans the middle (Moon, Skelly and Towsley's linear program).
    """

    def __init__(self, rate: float) -> None:
        self.period = self._nominal = 1 / rate
        self._hull: list[Point] = []
        self._next_hull: list[Point] = []
        self._latest: deque[Point] = deque(maxlen=_LATEST)
        self.steady, self._judged = False, inf

    @property
    def error(self) -> float:
        return self._lateness(_QUICKEST)[0]

    def _lateness(self, *ranks: int) -> list[float]:
        """Of the latest arrivals, those of these ranks from the quickest."""
        late = sorted([y - self.period * x for x, y in self._latest])
        return [late[rank] - self.origin if rank < len(late) else inf for rank in ranks]

    def observe(self, counter: float, arrival: float) -> None:
        self._latest.append((counter, arrival))
        if self._next_hull and arrival - self._next_hull[0][1] > MEMORY_S:
            self._hull, self._next_hull = self._next_hull, []
        _extend(self._hull, counter, arrival)
        _extend(self._next_hull, counter, arrival)

        hull, nominal = self._hull, self._nominal
        slope, (x0, y0) = nominal, hull[0]
        if len(hull) > 1:
            middle = bisect_left(hull, ((hull[0][0] + counter) / 2,))
            (x0, y0), (x1, y1) = hull[middle - 1 : middle + 1]
            slope = (y1 - y0) / (x1 - x0)
        self.period = min(max(slope, nominal * (1 - MAX_DRIFT)), nominal * (1 + MAX_DRIFT))
        self.origin = y0 - slope * x0 if self.period == slope else min([y - self.period * x for x, y in hull])
        # Far off for seconds on end, the device is not running at the rate that it claims.
        self.plausible = arrival - hull[0][1] < 2 or abs(slope / nominal - 1) < 4 * MAX_DRIFT
        self._judged = min(self._judged, arrival)
        if arrival - self._judged > _STEADY_S:
            # Not the very quickest, which may stand apart: those of Trigno's frames that TCP did not cut.
            first, last = self._lateness(2 * _QUICKEST, 3 * _QUICKEST)
            self.steady, self._judged = last - first < _CROWD_S, arrival


def _extend(hull: list[Point], x: float, y: float) -> None:
    while len(hull) > 1:
        (x0, y0), (x1, y1) = hull[-2:]
        if (y1 - y0) * (x - x0) < (y - y0) * (x1 - x0) - 1e-9:
            break
        hull.pop()
    hull.append((x, y))

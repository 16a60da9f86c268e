"""A device's own account of what it put on the wire, for timing the service from outside."""

from typing import NamedTuple


class Sent(NamedTuple):
    """Times are on the system's monotonic clock."""

    source: str
    at: float
    last: int  # the counter of the last whole sample so far
    taken: float  # that one
    period: float

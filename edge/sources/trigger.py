"""The trigger cable: the board starts Trigno, and so shows how late Trigno's rows are."""

import numpy as np

from edge.events import Delay, Event, Samples, Stream
from edge.signals.clock import DeviceClock
from edge.sources.board import Board
from firmware import wire

# Both clocks are fitted for this long before they are compared.
_FIT_S = 3.0
# A step cannot wait for rows that are later, so more is taken for a slow start.
_LONGEST_DELAY_S = 0.1


class Trigger:
    def __init__(self, board: Board) -> None:
        self._board = board
        self._clocks: dict[str, DeviceClock] = {}
        self._rate = 0.0
        self._mark, self._until = -1, -np.inf

    def pulse(self) -> bool:
        if self._board.streaming:
            self._board.send(wire.TRIGGER)
            self._clocks, self._mark, self._until = {"board": DeviceClock(self._rate)}, -1, np.inf
        return self._board.streaming

    def watch(self, event: Event) -> list[Event]:
        if isinstance(event, Stream):
            self._rate = event.rate if event.source == "board" else self._rate
            if event.started == "trigger" and self._clocks:
                self._clocks["trigno"], self._until = DeviceClock(event.rate), event.t + _FIT_S
            else:
                self._clocks = {}
        elif isinstance(event, Samples) and (clock := self._clocks.get(event.source)):
            clock.observe(event.counter + len(event.rows) - 1, event.t)
            if event.source == "board" and len(marked := np.flatnonzero(event.rows[:, 2] & wire.MARK)):
                self._mark = event.counter + int(marked[0])
            if event.t > self._until:
                delay = self._clocks["trigno"].time(0) - self._clocks["board"].time(self._mark)
                self._clocks = {}
                if self._mark >= 0 and 0 < delay < _LONGEST_DELAY_S:
                    return [Delay(event.t, "trigno", round(delay, 6))]
        return []

"""The live traces, and what the raw samples say about each sensor."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from edge.events import Event, Samples, Stream
from edge.signals import units
from edge.windows import QUIET_S
from firmware import wire

# EMG is drawn as its lowest and highest value in each of these.
_EMG_BIN_S = 0.008


class Scope:
    def __init__(self) -> None:
        self._last: dict[str, Samples] = {}
        self._streams: dict[str, Stream] = {}
        self._runs: dict[str, list[Samples]] = {}

    def add(self, event: Event, watched: bool) -> None:
        if isinstance(event, Stream):
            self._streams[event.source] = event
            self._runs.pop(event.source, None)
        elif isinstance(event, Samples):
            self._last[event.source] = event
            if watched:
                self._runs.setdefault(event.source, []).append(event)

    def advice(self, now: float) -> dict[str, str]:
        """What is wrong with each sensor that is sending samples."""
        advice: dict[str, str] = {}
        for source, run in self._last.items():
            if now - run.t > QUIET_S:
                continue
            if source == "board":
                advice |= _board_advice(run.rows[-1], units.convert(self._streams[source], run.rows[-1:])[0])
            else:
                off = [
                    side
                    for side, column in zip(("left", "right"), run.rows.T, strict=True)
                    if not column.any()
                ]
                advice["emg"] = (
                    f"{' and '.join(off)} sensor silent: switch it on, or bring it nearer" if off else ""
                )
        return advice

    def take(self) -> dict[str, Any]:
        """Each channel's samples since the last call."""
        traces: dict[str, Any] = {}
        for source, runs in self._runs.items():
            stream, rows = self._streams[source], np.concatenate([run.rows for run in runs])
            values = units.convert(stream, rows).T.astype(np.float32)
            end = (runs[-1].counter + len(runs[-1].rows)) / stream.rate
            if source == "trigno":
                edges = np.arange(0, len(rows), round(_EMG_BIN_S * stream.rate))
                values = np.stack(
                    [pick.reduceat(values, edges, 1) for pick in (np.minimum, np.maximum)], -1
                ).reshape(2, -1)
            for channel, column in zip(units.CHANNELS[source], values.round(4), strict=True):
                traces[channel] = {
                    "end": end,
                    "span": len(rows) / stream.rate,
                    "values": np.ascontiguousarray(column),
                }
        self._runs = {}
        return traces


def _board_advice(row: NDArray[Any], values: NDArray[Any]) -> dict[str, str]:
    flags, advice = int(row[2]), {"ecg": "", "gsr": ""}
    # The positive input is on the wearer's left.
    off = [side for side, bit in (("left", wire.LEAD_P_OFF), ("right", wire.LEAD_N_OFF)) if flags & bit]
    if flags & wire.BAD_STATUS:
        advice["ecg"] = "the ADS1292R answers nonsense: check its wires"
    elif off:
        advice["ecg"] = f"{' and '.join(off)} lead off: press the electrode on, or change it"
    elif np.isnan(values[0]):
        advice["ecg"] = "out of range: clean the skin and use fresh electrodes"
    if np.isnan(values[1]):
        advice["gsr"] = (
            "no skin contact: tighten the finger straps"
            if row[1] > wire.GSR_FULL_SCALE // 8
            else "shorted: part the electrodes"
        )
    return advice

"""Notes what is missing from each source, for the recording."""

from edge.events import Detections, Event, Frame, Gap, Samples, Stream
from edge.windows import CAMERA_QUIET_S


class Gaps:
    def __init__(self) -> None:
        self._rates: dict[str, float] = {}
        # When each source was last heard, and its next counter; −1 once it has started afresh.
        self._last: dict[str, tuple[float, int]] = {}

    def watch(self, event: Event) -> list[Event]:
        missing = 0.0
        if isinstance(event, Samples):
            source = event.source
            heard, due = self._last.get(source, (event.t, event.counter))
            missing = event.t - heard if due < 0 else (event.counter - due) / self._rates[source]
            self._last[source] = event.t, event.counter + len(event.rows)
        elif isinstance(event, Frame | Detections):
            source, heard = "camera", self._last.get("camera", (event.t, 0))[0]
            missing = event.t - heard if event.t - heard > CAMERA_QUIET_S else 0.0
            self._last[source] = event.t, 0
        elif isinstance(event, Stream):
            self._rates[event.source] = event.rate
            if event.source in self._last:
                self._last[event.source] = self._last[event.source][0], -1
        return [Gap(event.t, source, round(missing, 4))] if missing else []

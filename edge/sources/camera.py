"""The tower camera, as the service sees it: a child process that is killed when it hangs."""

import time
from collections.abc import Collection
from pathlib import Path

from edge import bundle
from edge.child import Child
from edge.errors import UserError
from edge.events import Detections, Event
from edge.link import Now, Patience, Status
from edge.site import PICAMERA, Site

_START_S = 20.0
_HUNG_S = 1.0


class Camera:
    child: Child

    def __init__(self, site: Site, now: Now, patient: bool = False) -> None:
        assert site.camera
        # Mistakes in the site file are said now, not found later in a log.
        bundle.load("detector", site.bundle("detector"))
        if (source := site.camera.source) != PICAMERA and not Path(source).exists() and not patient:
            raise UserError(
                f'camera.source {source} does not exist; name an image or a folder, or "{PICAMERA}"'
            )
        self.status = Status("camera")
        self._site, self._now = site, now
        self._silence = Patience(now)
        self.lend(False)

    def descriptors(self) -> list[int]:
        return self.child.descriptors()

    def lend(self, lent: bool) -> None:
        """Leave the camera to another program, or take it back, with any new detector."""
        self._lent, self.starting = lent, True
        self._silence.reset()
        if lent:
            self.child.close()
            self.status.report("another cotrust command is using it")
            return
        camera = self._site.camera
        assert camera
        job: dict[str, object] = {"source": camera.source, "number": camera.number, "fps": camera.fps}
        job["detector"] = self._site.bundle("detector")
        self.child = Child("edge.sources.camera_worker", job, self._now, self.status)
        self._pictured = self._now()

    def poll(self, ready: Collection[int]) -> list[Event]:
        if self._lent:
            return []
        messages = self.child.read(ready)
        now = self._now()
        if messages or not self.child.process:
            # After trouble it opens the camera anew, which takes its time.
            self.starting = not messages or "trouble" in messages[-1]
            self._silence.reset()
        elif self._silence.waited() > (_START_S if self.starting else _HUNG_S):
            self.child.restart("capture hangs; restarting it. If this repeats, check the camera's cable")
            self.starting = True

        events: list[Event] = []
        for message in messages:
            if "boxes" in message:
                age = max(0.0, time.monotonic() - message["taken"])
                events.append(Detections(now, round(now - age, 6), [tuple(box) for box in message["boxes"]]))
                self._pictured = now
                self.child.worked()
            elif "trouble" in message:
                self.status.report(message["trouble"])
            elif now - self._pictured > 3 * _HUNG_S:
                self.status.report("the image file is not changing; keep replacing it, or name its folder")
        return events

    def close(self) -> None:
        self.child.close()

"""The tower camera, as the service sees it: a child process that is killed when it hangs."""

import time
from collections.abc import Collection
from pathlib import Path

from edge import bundle
from edge.child import Child
from edge.errors import UserError
from edge.events import Detections, Event
from edge.link import Now, Status
from edge.site import PICAMERA, CameraSite

_START_S = 20.0
_HUNG_S = 3.0


class Camera:
    def __init__(self, site: CameraSite, now: Now) -> None:
        # Mistakes in the site file are said now, not found later in a log.
        bundle.load("detector", site.detector)
        if site.source != PICAMERA and not Path(site.source).exists():
            raise UserError(
                f'camera.source {site.source} does not exist; name an image or a folder, or "{PICAMERA}"'
            )
        self._now = now
        self.status = Status("camera")
        job = {"source": site.source, "number": site.number, "fps": site.fps, "detector": site.detector}
        self.child = Child("edge.sources.camera_worker", job, now, self.status)
        self._pictured, self._deadline = now(), now() + _START_S

    def descriptors(self) -> list[int]:
        return self.child.descriptors()

    def poll(self, ready: Collection[int]) -> list[Event]:
        messages = self.child.read(ready)
        now = self._now()
        if not self.child.process:
            self._pictured, self._deadline = now, now + _START_S
        elif messages:
            self._deadline = now + _HUNG_S
        elif now > self._deadline:
            self.child.restart("capture hangs; restarting it. If this repeats, check the camera's cable")
            self._deadline = now + _START_S

        events: list[Event] = []
        for message in messages:
            if "boxes" in message:
                age = max(0.0, time.monotonic() - message["taken"])
                events.append(Detections(now, round(now - age, 6), [tuple(box) for box in message["boxes"]]))
                self._pictured = now
                self.child.worked()
            elif "trouble" in message:
                self.status.report(message["trouble"])
            elif now - self._pictured > _HUNG_S:
                self.status.report("the image file is not changing; keep replacing it, or name its folder")
        return events

    def close(self) -> None:
        self.child.close()

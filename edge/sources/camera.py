"""A camera, as the service sees it: a child process that is killed when it hangs."""

import json
import time
from collections.abc import Collection
from pathlib import Path
from typing import Any

from edge import bundle
from edge.child import Child
from edge.errors import UserError
from edge.events import Box, Crop, Detections, Event, Frame
from edge.link import Now, Patience, Status
from edge.site import PICAMERA, CameraSite, Site
from edge.tower import lens

_START_S = 20.0
_HUNG_S = 1.0
_STALE_S = 3.0
_BUMP_S = 60.0


class Camera:
    child: Child

    def __init__(self, site: Site, camera: CameraSite, now: Now, patient: bool = False) -> None:
        """Only the site's tower camera measures. Any other is a feed for the participant."""
        self.name = "camera" if camera is site.camera else "hand camera"
        self.status = Status(self.name)
        self.picture = ""  # the feed's latest, as a JPEG in base64
        self._site, self._camera, self._now = site, camera, now
        self._measures = camera is site.tower_camera
        # Mistakes in the site file are said now, not found later in a log.
        if self._measures:
            bundle.load("detector", site.bundle("detector"))
        if camera.source != PICAMERA and not Path(camera.source).exists() and not patient:
            raise UserError(f"the {self.name}'s source {camera.source} does not exist; correct it")
        self._silence = Patience(now)
        self._fed: object = None  # the process that is sending a feed
        self.lend(False)

    @property
    def notice(self) -> str:
        """What the experimenter should know of a camera that is still working."""
        if self._misfit:
            return "its calibration no longer fits, and is not used for scale; run cotrust calibrate camera"
        return "it was bumped; check that it sees all of the table" * (self._now() < self._bumped + _BUMP_S)

    def descriptors(self) -> list[int]:
        return self.child.descriptors()

    def lend(self, lent: bool) -> None:
        """Leave the camera to another program, or take it back, with any new detector or calibration."""
        self._lent, self.starting = lent, True
        self._silence.reset()
        if lent:
            self.child.close()
            self.status.report("another cotrust command is using it")
            return
        site, camera = self._site, self._camera
        job: dict[str, object] = {
            name: getattr(camera, name) for name in ("source", "number", "fps", "block_mm")
        }
        job |= {
            "detector": site.bundle("detector"),
            "lens": site.state / lens.FILE,
            "zone": (camera.left, camera.right),
        }
        job |= {"measures": self._measures, "fixed": camera is site.camera}
        self.child = Child("edge.sources.camera_worker", job, self._now, self.status)
        self._pictured, self._bumped, self._misfit = self._now(), -_BUMP_S, False

    def feed(self, wanted: bool) -> None:
        if (process := self.child.process if wanted else None) is not self._fed:
            self.child.send(json.dumps({"feed": wanted}).encode())
            self._fed, self.picture = process, ""

    def crop(self, boxes: list[Box]) -> None:
        self.child.send(json.dumps({"crop": boxes}).encode())

    def poll(self, ready: Collection[int]) -> list[Event]:
        if self._lent:
            return []
        messages = self.child.read(ready)
        if messages or not self.child.process:
            self.starting = not messages or "opening" in messages[-1]
            self._silence.reset()
        elif self._silence.waited() > (_START_S if self.starting else _HUNG_S):
            self.child.restart("capture hangs; restarting it. If this repeats, check the camera's cable")
            self.starting = True
        return [event for message in messages for event in self._events(message, self._now())]

    def close(self) -> None:
        self.child.close()

    def _events(self, message: dict[str, Any], now: float) -> list[Event]:
        self.picture = message.get("feed", self.picture)
        events: list[Event] = [Crop(now, message["crop"])] if "crop" in message else []
        if seen := message.get("event"):
            self._pictured = now
            self.child.worked()
            times = {"t": now, "taken": round(now - max(0.0, time.monotonic() - seen["taken"]), 4)}
            event = Detections(**seen | times) if "blocks" in seen else Frame(**times)
            if isinstance(event, Detections):
                self._bumped = now if event.bumped else self._bumped
                self._misfit = event.calibrated and not event.metric
            events += [event] * self._measures
        elif "trouble" in message:
            self.status.report(message["trouble"])
        elif now - self._pictured > _STALE_S:
            self.status.report("the image file is not changing; keep replacing it, or name its folder")
        return events

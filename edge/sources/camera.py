"""A camera on the table."""

import json
from collections.abc import Collection

from edge import bundle
from edge.events import Box, Crop, Detections, Event, Frame
from edge.link import LENT, Now
from edge.site import CameraSite, Site
from edge.sources.filming import Filming
from edge.tower import lens

_BUMP_S = 60.0


class Camera(Filming):
    def __init__(self, site: Site, camera: CameraSite, now: Now, patient: bool = False) -> None:
        """Only the site's tower camera measures. Any other is a feed for the participant."""
        super().__init__("camera" if camera is site.camera else "hand camera", camera, now, patient)
        self.picture = ""  # the feed's latest, as a JPEG in base64
        self._site, self._camera = site, camera
        self._measures = camera is site.tower_camera
        self._lent, self._bumped, self._misfit = False, -_BUMP_S, False
        if self._measures:  # a mistake in the site file is said now, not found later in a log
            bundle.load("detector", site.bundle("detector"))
        self.lend(False)

    @property
    def notice(self) -> str:
        """What the experimenter should know of a camera that is still working."""
        if self._misfit:
            return "its calibration no longer fits, and is not used for scale; run cotrust calibrate camera"
        if self._now() < self._bumped + _BUMP_S:
            return "it was bumped; check that it sees all of the table"
        return ""

    def lend(self, lent: bool) -> None:
        """Leave the camera to another program, or take it back, with any new detector or calibration."""
        self._lent, self._misfit, site, camera = lent, False, self._site, self._camera
        if lent:
            self.child.close()
            self.status.report(LENT)
            return
        job = {
            "detector": site.bundle("detector"),
            "lens": site.state / lens.FILE,
            "zone": (camera.left, camera.right),
        }
        kind = {"block_mm": camera.block_mm, "measures": self._measures, "fixed": camera is site.camera}
        self._start("edge.sources.camera_worker", {**job, **kind})

    def feed(self, wanted: bool) -> None:
        self._tell(feed=wanted)

    def crop(self, boxes: list[Box]) -> None:
        self.child.send(json.dumps({"crop": boxes}).encode())

    def poll(self, ready: Collection[int]) -> list[Event]:
        events: list[Event] = []
        for message in [] if self._lent else self._messages(ready):
            self.picture = message.get("feed", self.picture)
            events += [Crop(self._now(), message["crop"])] if "crop" in message else []
            if self._measures and (seen := message.get("event")):
                events.append(event := (Detections if "blocks" in seen else Frame)(**self._times(seen)))
                if isinstance(event, Detections):
                    self._bumped = event.t if event.bumped else self._bumped
                    self._misfit = event.calibrated and not event.metric
        return events

"""The camera on the operator."""

from collections.abc import Collection
from dataclasses import replace

from edge.events import Event, Face, Pose
from edge.link import Now
from edge.person import networks
from edge.site import PICAMERA, PersonSite, Site
from edge.sources.filming import Filming

# Degrees across. The first is a Camera Module 3's, at 4:3.
_PI_FOV, _USB_FOV = 52.0, 66.0


class PersonCamera(Filming):
    def __init__(self, site: Site, camera: PersonSite, now: Now, patient: bool) -> None:
        super().__init__("person camera", camera, now, patient)
        self.advice: dict[str, str] = {}
        self._face = self._crops = False
        for name in () if patient else networks.SHA256:
            networks.checked(site.person_models, name)
        fov = camera.fov or (_PI_FOV if camera.source == PICAMERA else _USB_FOV)
        job = {"models": site.person_models, "pose": camera.pose and not site.xsens, "fov": fov}
        self._start("edge.sources.person_worker", job | {"robot": (camera.robot_x, camera.robot_y)})

    def allow(self, watched: bool, face: bool, crops: bool) -> None:
        self._face, self._crops = face, crops
        self._tell(watched=watched, face=face, crops=crops)

    def poll(self, ready: Collection[int]) -> list[Event]:
        events: list[Event] = []
        for message in self._messages(ready):
            self.advice = message.get("advice", {})
            # Checked here too, for what was on its way when they changed their mind.
            if message.get("face") and self._face:
                face = Face(**self._times(message["face"]))
                events.append(face if self._crops else replace(face, jpeg=""))
            if message.get("pose"):
                events.append(Pose(**self._times(message["pose"])))
        return events

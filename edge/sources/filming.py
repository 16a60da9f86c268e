"""A camera's child process, as the service sees it. It is killed when it hangs."""

import json
import time
from collections.abc import Collection
from pathlib import Path
from typing import Any

from edge.child import Child
from edge.errors import UserError
from edge.link import Now, Patience, Status
from edge.site import PICAMERA, CameraSite, PersonSite

_START_S = 20.0
_HUNG_S = 1.0
_STALE_S = 3.0


class Filming:
    def __init__(self, name: str, camera: CameraSite | PersonSite, now: Now, patient: bool) -> None:
        if camera.source != PICAMERA and not Path(camera.source).exists() and not patient:
            raise UserError(f"the {name}'s source {camera.source} does not exist; correct it")
        self.name, self.status = name, Status(name)
        self.starting = True
        self._job = {"source": camera.source, "number": camera.number, "fps": camera.fps}
        self._now, self._silence, self._pictured = now, Patience(now), now()
        self._told: object = None

    def _start(self, module: str, job: dict[str, Any]) -> None:
        self.child = Child(module, self._job | job, self._now, self.status)
        self.starting, self._pictured = True, self._now()
        self._silence.reset()

    def descriptors(self) -> list[int]:
        return self.child.descriptors()

    def close(self) -> None:
        self.child.close()

    def _tell(self, **wanted: bool) -> None:
        """Once for each change, and for each new process."""
        if (told := (wanted, self.child.process)) != self._told:
            self._told = told
            self.child.send(json.dumps(wanted).encode())

    def _messages(self, ready: Collection[int]) -> list[dict[str, Any]]:
        messages = self.child.read(ready)
        if messages or not self.child.process:
            self.starting = not messages or "opening" in messages[-1]
            self._silence.reset()
        elif self._silence.waited() > (_START_S if self.starting else _HUNG_S):
            self.child.restart("capture hangs; restarting it. If this repeats, check the camera's cable")
            self.starting = True
        for message in messages:
            if "trouble" in message:
                self.status.report(message["trouble"])
            elif message:
                self._pictured = self._now()
                self.child.worked()
            elif self._now() - self._pictured > _STALE_S:
                self.status.report("the image file is not changing; keep replacing it, or name its folder")
        return messages

    def _times(self, seen: dict[str, Any]) -> dict[str, Any]:
        """From the child's clock to ours."""
        now = self._now()
        return seen | {"t": now, "taken": round(now - max(0.0, time.monotonic() - seen["taken"]), 4)}

"""The tower camera, as the service sees it: a child process that is killed when it hangs."""

import json
import os
import subprocess
import sys
import time
from collections.abc import Collection
from pathlib import Path

from edge import bundle
from edge.errors import UserError
from edge.events import Detections, Event
from edge.link import Now, Status
from edge.site import PICAMERA, CameraSite

_START_S = 20.0
_HUNG_S = 3.0
_RETRY_S = 1.0
_LONGEST_RETRY_S = 30.0


class Camera:
    def __init__(self, site: CameraSite, now: Now) -> None:
        # Mistakes in the site file are said now, not found later in a log.
        bundle.load("detector", site.detector)
        if site.source != PICAMERA and not Path(site.source).exists():
            raise UserError(
                f'camera.source {site.source} does not exist; name an image or a folder, or "{PICAMERA}"'
            )
        job = {"source": site.source, "number": site.number, "fps": site.fps, "detector": site.detector}
        self._command = [sys.executable, "-m", "edge.sources.camera_worker", json.dumps(job, default=str)]
        self._now = now
        self._status = Status("camera")
        self._retry_s = _RETRY_S
        self._rest = b""
        self.child: subprocess.Popen[bytes] | None = None
        self._start()

    def descriptors(self) -> list[int]:
        return [self.child.stdout.fileno()] if self.child and self.child.stdout else []

    def poll(self, ready: Collection[int]) -> list[Event]:
        if not self.child:
            if self._now() >= self._deadline:
                self._start()
        elif (pipe := self.descriptors()[0]) in ready:
            if data := os.read(pipe, 65536):
                return self._receive(data)
            self._restart(self._status.trouble or "its process ended; restarting it")
        elif self._now() > self._deadline:
            self._restart("capture hangs; restarting it. If this repeats, check the camera's cable")
        return []

    def close(self) -> None:
        if self.child and self.child.stdin and self.child.stdout:
            # Not waited for: a process stuck in a driver may take long to go. subprocess reaps it later.
            self.child.kill()
            self.child.stdin.close()
            self.child.stdout.close()
        self.child = None

    def _receive(self, data: bytes) -> list[Event]:
        now = self._now()
        self._deadline = now + _HUNG_S
        *lines, self._rest = (self._rest + data).split(b"\n")
        events: list[Event] = []
        for message in (json.loads(line) for line in lines if line.startswith(b"{")):
            if "boxes" in message:
                age = max(0.0, time.monotonic() - message["taken"])
                events.append(Detections(now, now - age, [tuple(box) for box in message["boxes"]]))
                self._pictured, self._retry_s = now, _RETRY_S
                self._status.report("")
            elif "trouble" in message:
                self._status.report(message["trouble"])
            elif now - self._pictured > _HUNG_S:
                self._status.report("the image file is not changing; keep replacing it, or name its folder")
        return events

    def _start(self) -> None:
        self.child = subprocess.Popen(
            self._command,
            cwd=Path(__file__).parents[2],  # where -m finds this very package
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,  # libcamera chatters there; trouble comes as a message
            start_new_session=True,  # so that Ctrl-C reaches only the service
        )
        self._rest = b""
        self._pictured = self._now()
        self._deadline = self._now() + _START_S

    def _restart(self, trouble: str) -> None:
        self._status.report(trouble)
        self.close()
        self._deadline = self._now() + self._retry_s
        self._retry_s = min(2 * self._retry_s, _LONGEST_RETRY_S)

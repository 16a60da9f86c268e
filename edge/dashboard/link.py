"""The dashboard, as the service sees it: lines to and from the web server's process."""

from collections import deque
from collections.abc import Collection
from dataclasses import asdict
from typing import Any

import orjson

from edge.child import Child
from edge.dashboard import views
from edge.dashboard.access import ROLES, open_access
from edge.dashboard.scope import Scope
from edge.errors import UserError
from edge.events import Event
from edge.link import Now, Status
from edge.site import Site
from edge.sources.sensors import Sensors
from edge.study.desk import Desk
from edge.trust.estimate import Estimate
from edge.windows import Windower

_FRAME_S = 0.19  # every other step
_HISTORY_S = 300


class Dashboard:
    def __init__(self, site: Site, desk: Desk, sensors: Sensors, now: Now) -> None:
        self.access, self._listener = open_access(site.dashboard, site.state)
        self.pages: list[str] = []  # the role of each that is open
        self._inputs, self._desk, self._sensors, self._now = site.inputs, desk, sensors, now
        self.status = Status("dashboard")
        links = {role: self.access.link(role) for role in ROLES}
        job = asdict(self.access) | {"links": links, "listener": self._listener.fileno()}
        self.child = Child("edge.dashboard.server", job, now, self.status, keep=(self._listener.fileno(),))
        self._scope = Scope()
        # A point a second: the time, and the percentage for each level. In memory only.
        self._history: deque[tuple[float, list[int]]] = deque(maxlen=_HISTORY_S)
        self._session = desk.session
        self._shown = -float("inf")
        self._resend = True

    def descriptors(self) -> list[int]:
        return self.child.descriptors()

    def watch(self, event: Event) -> None:
        self._scope.add(event, "experimenter" in self.pages)

    def health(self, windower: Windower) -> dict[str, Any]:
        raw = self._scope.advice(self._now())
        gated = {
            kind: said for kind, said in views.gate_advice(windower.body.faults).items() if not raw.get(kind)
        }
        return views.health(self._desk, self._inputs, raw | gated, self._sensors)

    def show(self, estimate: Estimate, windower: Windower) -> None:
        now = self._now()
        if self._session is not self._desk.session:  # one person's trust is not for the next to see
            self._session, self._resend = self._desk.session, True
            self._history.clear()
        self._show_feeds()
        if now - self._shown < _FRAME_S:
            return
        self._shown = now
        points = []
        if not self._history or int(now) > int(self._history[-1][0]):
            points = [(round(now, 2), [round(100 * share) for share in estimate.belief])]
            self._history += points
        traces = self._scope.take()
        if self.child.behind:
            return
        if "participant" in self.pages:
            self._send("participant", views.participant(self._desk))
        if "experimenter" in self.pages:
            frame = {
                "now": now,
                "study": views.study(self._desk),
                "trust": views.trust(estimate),
                "health": self.health(windower),
                "tower": views.tower(windower.tower),
                "traces": traces,
            }
            self._send(
                "experimenter",
                frame | ({"history": list(self._history)} if self._resend else {"points": points}),
            )
            self._resend = False

    def poll(self, ready: Collection[int]) -> None:
        for message in self.child.read(ready):
            if "pages" in message:
                self.pages = message["pages"]
                self._resend |= message.get("joined") == "experimenter"
                self.child.worked()
            elif "trouble" in message:
                self.status.report(message["trouble"])
            else:
                self._send("reply", (message["number"], self._act(message["action"], message["given"])))
        if not self.child.process:
            self.pages = []

    def close(self) -> None:
        self.child.close()
        self._listener.close()

    def _show_feeds(self) -> None:
        """A feed that the task hides is never sent. The experimenter gets one to aim the cameras by."""
        view = views.participant(self._desk) if self.pages else {}
        wanted = {
            "participant": view.get("feeds", "hidden") != "hidden",
            "experimenter": view.get("stage") == "check",
        }
        roles = [role for role, shown in wanted.items() if shown and role in self.pages]
        for camera in self._sensors.cameras:
            camera.feed(bool(roles))
            picture, camera.picture = camera.picture, ""
            for role in roles if picture and not self.child.behind else ():
                self._send(role, {"camera": camera.name, "jpeg": picture})

    def _act(self, action: str, given: dict[str, Any]) -> str:
        try:
            self._desk.act(action, given)
        except UserError as error:
            return str(error)
        return ""

    def _send(self, to: str, message: object) -> None:
        self.child.send(to.encode() + b" " + orjson.dumps(message, option=orjson.OPT_SERIALIZE_NUMPY))

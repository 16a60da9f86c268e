"""All the sources of a site, as one."""

from collections import Counter
from collections.abc import Collection, Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import replace

from edge.disk import Disk
from edge.events import Delay, Event, Stream
from edge.link import Now, Source
from edge.site import Site
from edge.sources.battery import Battery
from edge.sources.board import Board
from edge.sources.camera import Camera
from edge.sources.gaps import Gaps
from edge.sources.person import PersonCamera
from edge.sources.trigger import Trigger
from edge.sources.trigno import Trigno
from edge.sources.xsens import Xsens

# A board that was just plugged in is streaming by then, and can start Trigno.
_BOARD_START_S = 1.5


class Sensors:
    def __init__(self, site: Site, now: Now, disk: Disk, patient: bool) -> None:
        self.by_name: dict[str, Source] = {}
        self.board: Board | None = None
        self.camera: Camera | None = None  # the one that measures
        self.cameras: list[Camera] = []
        self.person: PersonCamera | None = None
        self.battery: Battery | None = None
        self._now = now
        self._loans = Counter[str]()
        self._watchers: list[Gaps | Trigger] = [Gaps()]
        self._streams: dict[str, list[Stream | Delay]] = {}
        with ExitStack() as stack:
            pulse = None
            if site.board:
                self.board = stack.enter_context(closing(Board(str(site.board.port), now, patient)))
                self._watchers.append(trigger := Trigger(self.board))
                self.by_name["board"], pulse = self.board, trigger.pulse
            if site.trigno:
                self.by_name["trigno"] = stack.enter_context(closing(Trigno(site.trigno, now, pulse)))
            for settings in filter(None, (site.camera, site.hand_camera)):
                camera = stack.enter_context(closing(Camera(site, settings, now, patient)))
                self.cameras.append(camera)
                self.by_name[camera.name if self.camera else "camera"] = camera
                self.camera = self.camera or camera
            if site.xsens:
                self.by_name["xsens"] = stack.enter_context(closing(Xsens(site.xsens, now)))
            if site.person_camera:
                self.person = stack.enter_context(
                    closing(PersonCamera(site, site.person_camera, now, patient))
                )
                self.by_name["person"] = self.person
            if site.battery:
                self.by_name["battery"] = self.battery = Battery(site.battery, now, disk.submit)
            self._open = stack.pop_all()

    def descriptors(self, but: Collection[str] = ()) -> list[int]:
        """Those named in `but` are left out for as long as they only send samples."""
        return [
            descriptor
            for name, source in self.by_name.items()
            if not (name in but and isinstance(source, Board | Trigno) and source.streaming)
            for descriptor in source.descriptors()
        ]

    def poll(self, ready: Collection[int]) -> list[Event]:
        events: list[Event] = []
        for name, source in self.by_name.items():
            if name == "trigno" and self.board and not self._streams and self._now() < _BOARD_START_S:
                continue
            for event in source.poll(ready):
                events += [event, *(more for watcher in self._watchers for more in watcher.watch(event))]
        for event in events:
            if isinstance(event, Stream):
                self._streams[event.source] = [event]
            elif isinstance(event, Delay):
                self._streams[event.source].append(event)
        return events

    def streams(self, t: float) -> list[Stream | Delay]:
        """What a fresh pipeline has to be told of the devices."""
        return [replace(event, t=t) for events in self._streams.values() for event in events]

    @contextmanager
    def lent(self, name: str) -> Iterator[None]:
        """The board or the camera is left to other programs, until the last of them has done."""
        device = {"board": self.board, "camera": self.camera}.get(name)
        self._loans[name] += 1
        if device and self._loans[name] == 1:
            device.lend(True)
        yield
        self._loans[name] -= 1
        if device and not self._loans[name]:
            device.lend(False)

    def close(self) -> None:
        self._open.close()

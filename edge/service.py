"""The service: one loop that owns the sensors, the pipeline and the cabinet."""

import select
import time
from collections.abc import Callable
from contextlib import ExitStack, closing
from dataclasses import replace
from typing import TypeVar

from edge import RELEASE, runtime, state
from edge.dashboard.link import Dashboard
from edge.disk import Disk
from edge.events import Event, Samples, Settings, Stream, Tick
from edge.formats.recording import About
from edge.link import Closable, Now, Source
from edge.outputs.cabinet import Cabinet
from edge.pipeline import Pipeline
from edge.site import Site
from edge.sources.board import Board
from edge.sources.camera import Camera
from edge.sources.trigno import Trigno
from edge.study.desk import Desk
from edge.trust.estimate import Estimate
from edge.watch import BundleWatch
from edge.windows import GRACE_S

_WATCH_STEPS = 18  # about 2 s

Wait = Callable[[list[int], float], list[int]]
Part = TypeVar("Part", bound=Closable)


def wait_readable(descriptors: list[int], timeout: float) -> list[int]:
    return select.select(descriptors, [], [], timeout)[0]


class Service:
    """Use it as a context manager, and call `turn` for as long as it should run."""

    def __init__(self, site: Site, clock: Now = time.monotonic, wait: Wait = wait_readable) -> None:
        self._watch = BundleWatch(site.trust.bundle)
        self._trust = self._watch.newest
        start = clock()
        self.now: Now = lambda: round(clock() - start, 6)  # further digits would only fill recordings
        self._site = site
        self._wait = wait
        self._streams: dict[str, Stream] = {}
        with ExitStack() as stack:

            def own(part: Part) -> Part:
                return stack.enter_context(closing(part))

            # These are locked, so a second service stops here, before it touches anything.
            self._cabinet = own(Cabinet(site.cabinet, site.trust.cautious_speed, self.now))
            self.board = own(Board(str(site.board.port), self.now)) if site.board else None
            folder = own(state.StateFolder(site.state))

            trigno = own(Trigno(site.trigno, self.now)) if site.trigno else None
            self.camera = own(Camera(site.camera, self.now)) if site.camera else None
            sources = {"board": self.board, "trigno": trigno, "camera": self.camera}
            self._sources: dict[str, Source] = {name: source for name, source in sources.items() if source}
            self._pipeline = Pipeline(settings_of(site, folder.last_advice()), self._trust)
            self._disk = own(Disk())
            self.desk = own(Desk(site, self._disk, self.now, self._feed, self._restart))
            self.dashboard = own(Dashboard(site, self.desk, self._sources, self.now))
            self.desk.start()
            self._cabinet.publish(self._pipeline.estimator.latest)
            self._open = stack.pop_all()

    def __enter__(self) -> "Service":
        return self

    def __exit__(self, *_: object) -> None:
        self._open.close()

    def turn(self) -> Estimate | None:
        """Wait for something to happen and deal with it. Returns the estimate that was published, if any."""
        step, now = self._pipeline.windower.next_step, self.now()
        descriptors = [fd for source in self._sources.values() for fd in source.descriptors()]
        descriptors += self._cabinet.descriptors() + self.dashboard.descriptors()
        ready = self._wait(descriptors, max(0.0, step - now if now < step else step + GRACE_S - now))

        for source in self._sources.values():
            for event in source.poll(ready):
                if isinstance(event, Stream):
                    self._streams[event.source] = event
                    if event.source == "trigno" and self.board:
                        self.board.trigger()  # marks EMG's start among the board's samples, and on its pin
                # In a pause the body's signals go nowhere at all.
                if not (self.desk.paused and isinstance(event, Samples)):
                    self._feed(event)

        tick = Tick(self.now())
        if estimates := self._pipeline.feed(tick):
            self._cabinet.publish(estimates[-1])  # of a backlog, only the newest is sent
            if self.desk.recorder:
                self.desk.recorder.add(tick)  # one that fires no step changes nothing
        for event in self._cabinet.poll(ready):
            self._feed(event)

        if estimates:
            # A restart begins no higher than the cautious value, so nothing above it is worth a write.
            advice = min(estimates[-1].speed, self._site.trust.cautious_speed)
            self._disk.keep(self._site.state / state.ADVICE, b"%d\n" % advice)
            self.desk.observe(estimates, self._pipeline.windower.body.baseline)
            if self._watch.newest is not self._trust:
                self.desk.renew()
            elif estimates[-1].heartbeat % _WATCH_STEPS == 0 and not self._disk.behind:
                self._disk.submit(self._watch.check)
            self.dashboard.show(estimates[-1], self._pipeline.windower)
        self.dashboard.poll(ready)
        return estimates[-1] if estimates else None

    def _feed(self, event: Event) -> None:
        self._pipeline.feed(event)
        self.dashboard.watch(event)
        if self.desk.recorder:
            self.desk.recorder.add(event)

    def _restart(self) -> tuple[Settings, list[Stream], About]:
        site, self._trust = self._site, self._watch.newest
        settings = replace(settings_of(site, self._pipeline.estimator.latest.speed), t=self.now())
        self._pipeline = Pipeline(settings, self._trust)
        about = About(
            origin="people" if not site.simulated else "simulated" if site.simulated is True else "proxy",
            release=f"cotrust {RELEASE}, {runtime.NAME}",
            bundle=self._trust.digest,
        )
        return settings, [replace(stream, t=settings.t) for stream in self._streams.values()], about


def settings_of(site: Site, advice: int) -> Settings:
    settings = Settings(
        inputs=site.inputs,
        cautious=site.trust.cautious_speed,
        advice=advice,
        simulated=bool(site.simulated),
        simulated_people=site.simulated is True,
    )
    if site.board:
        settings.gsr_open = site.board.gsr_open
    if site.camera:
        settings.block_mm = site.camera.block_mm
    return settings

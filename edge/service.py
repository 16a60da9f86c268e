"""The service: one loop that owns the sensors, the pipeline and the cabinet."""

import select
import time
from collections.abc import Callable
from contextlib import ExitStack, closing

from edge import bundle
from edge.events import Settings, Stream, Tick
from edge.link import Now, Source
from edge.outputs.cabinet import Cabinet
from edge.outputs.memory import AdviceMemory
from edge.pipeline import Pipeline
from edge.site import Site
from edge.sources.board import Board
from edge.sources.camera import Camera
from edge.sources.trigno import Trigno
from edge.trust.estimate import Estimate
from edge.windows import GRACE_S

Wait = Callable[[list[int], float], list[int]]


def wait_readable(descriptors: list[int], timeout: float) -> list[int]:
    return select.select(descriptors, [], [], timeout)[0]


class Service:
    """Use it as a context manager, and call `turn` for as long as it should run."""

    def __init__(self, site: Site, clock: Now = time.monotonic, wait: Wait = wait_readable) -> None:
        trust = bundle.load("trust", site.trust.bundle)
        start = clock()
        self.now: Now = lambda: clock() - start
        self._wait = wait
        self._cautious = site.trust.cautious_speed
        with ExitStack() as stack:
            # The ports come first: they are locked, so a second service stops before it touches anything.
            self._cabinet = stack.enter_context(closing(Cabinet(site.cabinet, self._cautious, self.now)))
            self.board = site.board and stack.enter_context(closing(Board(str(site.board.port), self.now)))
            trigno = site.trigno and stack.enter_context(closing(Trigno(site.trigno, self.now)))
            self.camera = site.camera and stack.enter_context(closing(Camera(site.camera, self.now)))
            self._memory = stack.enter_context(closing(AdviceMemory(site.state)))
            self._sources: list[Source] = [source for source in (self.board, trigno, self.camera) if source]
            self._pipeline = Pipeline(settings_of(site, self._memory.last), trust)
            self._cabinet.publish(self._pipeline.estimator.latest)
            self._open = stack.pop_all()

    def __enter__(self) -> "Service":
        return self

    def __exit__(self, *_: object) -> None:
        self._open.close()

    def turn(self) -> Estimate | None:
        """Wait for something to happen and deal with it. Returns the estimate that was published, if any."""
        step, now = self._pipeline.windower.next_step, self.now()
        descriptors = [fd for link in (*self._sources, self._cabinet) for fd in link.descriptors()]
        ready = self._wait(descriptors, max(0.0, step - now if now < step else step + GRACE_S - now))

        for source in self._sources:
            for event in source.poll(ready):
                self._pipeline.feed(event)
                if isinstance(event, Stream) and event.source == "trigno" and self.board:
                    self.board.trigger()  # marks EMG's start among the board's samples, and on its pin

        # Of a backlog only the newest is sent.
        estimates = self._pipeline.feed(Tick(self.now()))
        if estimates:
            self._cabinet.publish(estimates[-1])
            # A restart begins no higher than the cautious value, so nothing above it is worth a write.
            self._memory.keep(min(estimates[-1].speed, self._cautious))

        for event in self._cabinet.poll(ready):
            self._pipeline.feed(event)
        return estimates[-1] if estimates else None


def settings_of(site: Site, advice: int) -> Settings:
    wired = {"ecg": site.board, "gsr": site.board, "emg": site.trigno, "camera": site.camera}
    settings = Settings(
        inputs=tuple(name for name, section in wired.items() if section),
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

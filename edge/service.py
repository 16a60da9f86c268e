"""The service: one loop that owns the sensors, the pipeline and the cabinet."""

import gc
import json
import select
import sys
import time
from collections.abc import Callable, Collection
from contextlib import ExitStack, closing
from dataclasses import replace
from typing import TypeVar

from edge import RELEASE, runtime, state
from edge.control import Control, Message
from edge.dashboard.link import Dashboard
from edge.disk import Disk
from edge.errors import UserError
from edge.events import Delay, Event, Face, Pose, Samples, Settings, Stream, Tick
from edge.formats.recording import About
from edge.link import Closable, Now
from edge.outputs.cabinet import Cabinet
from edge.pipeline import Pipeline
from edge.site import Site
from edge.sources.sensors import Sensors
from edge.study.crops import Crops
from edge.study.desk import Desk
from edge.trust.advice import SPEEDS
from edge.trust.estimate import Estimate
from edge.watch import BundleWatch
from edge.windows import EARLY_S, GRACE_S

_WATCH_STEPS = 18  # about 2 s
_SWITCH_S = 0.0005
_MOST_READS = 40  # 30 s of Trigno's rows; a flood must not keep the cabinet waiting

Wait = Callable[[list[int], float], list[int]]
Part = TypeVar("Part", bound=Closable)


def wait_readable(descriptors: list[int], timeout: float) -> list[int]:
    return select.select(descriptors, [], [], timeout)[0]


def shorten_pauses() -> None:
    """For a service's own process: a sweep of all its objects, or the disk's thread, could delay a reply."""
    gc.freeze()
    sys.setswitchinterval(_SWITCH_S)


class Service:
    """Use it as a context manager, and call `turn` for as long as it should run."""

    def __init__(
        self,
        site: Site,
        clock: Now = time.monotonic,
        wait: Wait = wait_readable,
        patient: bool = False,
        mute: bool = False,
    ) -> None:
        """A `patient` one starts without the devices that are missing, and waits for them.

        A `mute` one is on trial. Its heartbeat stands still, so the cabinet takes nothing from it.
        """
        self._mute, self._crops = mute, Crops()
        self._watch = BundleWatch(site)
        self._trust = self._watch.newest
        start = clock()
        self.now: Now = lambda: round(clock() - start, 6)  # further digits would only fill recordings
        self._site = site
        self._kept: object = None
        self._wait = wait
        with ExitStack() as stack:

            def own(part: Part) -> Part:
                return stack.enter_context(closing(part))

            # It is locked, as the ports are, so a second service stops before it touches anything.
            folder = own(state.StateFolder(site.state))
            self._cabinet = own(Cabinet(site.cabinet, site.trust.cautious_speed, self.now, patient))
            self.disk = own(Disk())
            self.sensors = own(Sensors(site, self.now, self.disk, patient))
            advice, record = folder.last_advice(slowest=SPEEDS[0]), folder.last_record()
            self.pipeline = Pipeline(replace(settings_of(site), advice=advice, record=record), self._trust)
            self.desk = own(Desk(site, self.disk, self.now, self._feed, self._new_pipeline))
            self.dashboard = own(Dashboard(site, self.desk, self.sensors, self.now))
            self._control = own(Control(site.state, self._answer))
            self.desk.start()
            # A robot that is waiting out a questionnaire must go on waiting.
            self._cabinet.publish(
                replace(self.pipeline.estimator.latest, phase="prep" if mute else self.desk.phase)
            )
            self._open = stack.pop_all()

    def __enter__(self) -> "Service":
        return self

    def __exit__(self, *_: object) -> None:
        self._open.close()

    def turn(self) -> Estimate | None:
        """Wait for something to happen and deal with it. Returns the estimate that was published, if any."""
        windower, now = self.pipeline.windower, self.now()
        # Waking costs more than the samples do. So until a step needs them, they wait in the kernel.
        until, resting = windower.wake(now)
        near = now >= windower.next_step - EARLY_S
        sensors, pages = self.sensors.descriptors(but=resting), self.dashboard.descriptors()
        others = [*self._cabinet.descriptors(), *self._control.descriptors()]
        ready = self._wait([*sensors, *pages, *others], max(0.0, until - now))
        self._serve_cabinet(ready)

        # None may be left unread when steps stop waiting, as after a stall, or when a pause begins or ends.
        if self.now() >= windower.next_step + GRACE_S or _any(pages, ready):
            self._drain_sensors()
        elif near or _any(sensors, ready):
            self._read_sensors(ready)
        estimate = self._step() if near else None
        self.dashboard.poll(ready)
        self._control.poll(ready)
        return estimate

    def _serve_cabinet(self, ready: Collection[int]) -> None:
        for event in self._cabinet.poll(ready):
            self._feed(event)

    def _read_sensors(self, ready: Collection[int]) -> None:
        if self.sensors.person:
            self.sensors.person.allow(not self.desk.paused, *self.desk.face)
        for event in self.sensors.poll(ready):
            # In a pause the body's signals go nowhere at all.
            if not (self.desk.paused and isinstance(event, Samples | Face | Pose)):
                self._feed(event)

    def _drain_sensors(self) -> None:
        """A read gives only so much: of the board 2 s, and of Trigno less than one."""
        for _ in range(_MOST_READS):
            self._read_sensors(ready := wait_readable(self.sensors.descriptors(), 0))
            if not ready:
                return

    def _step(self) -> Estimate | None:
        tick = Tick(self.now())
        if not (estimates := self.pipeline.feed(tick)):
            return None  # a tick that fires no step changes nothing, and is not recorded
        latest = estimates[-1]  # of a backlog, only the newest is sent
        if not self._mute:
            self._cabinet.publish(latest)
        if self.desk.recorder:
            self.desk.recorder.add(tick)
        # A request that came meanwhile does not wait for the rest.
        self._serve_cabinet(wait_readable(self._cabinet.descriptors(), 0))

        self._remember(latest)
        self.desk.observe(estimates, self.pipeline.windower.body.baseline)
        if (camera := self.sensors.camera) and (
            boxes := self._crops.due(self.pipeline.windower.tower, self.desk)
        ):
            camera.crop(boxes)
        if self._watch.newest is not self._trust:
            self.desk.renew()
        elif latest.heartbeat % _WATCH_STEPS == 0 and not self.disk.behind:
            self.disk.submit(self._watch.check)
        self.dashboard.show(latest, self.pipeline.windower)
        return latest

    def _remember(self, latest: Estimate) -> None:
        """So that a restart makes it no bolder. It begins no higher than the cautious value anyway."""
        kept = min(latest.speed, self._site.trust.cautious_speed), self.pipeline.estimator.record.tally
        if kept != self._kept:
            self._kept = advice, tally = kept
            self.disk.keep(self._site.state / state.ADVICE, b"%d\n" % advice)
            self.disk.keep(self._site.state / state.RECORD, json.dumps(tally).encode())

    def status(self) -> Message:
        """For cotrust doctor, and for a deployment's check of health. It says nothing of any person."""
        board, streams = self.sensors.board, self.sensors.streams(0.0)
        return {
            "release": RELEASE,
            "uptime": self.now(),
            "heartbeat": self.pipeline.estimator.latest.heartbeat,
            "bundle": self._trust.digest,
            "session": bool(self.desk.session),
            "health": self.dashboard.health(self.pipeline.windower),
            "cabinet": self._cabinet.diagnosis(),
            "dashboard": self.dashboard.status.trouble,
            "recording": self.desk.recorder.trouble if self.desk.recorder else "",
            "clock_errors": {name: clock.error for name, clock in self.pipeline.windower.clocks.items()},
            "notice": self.sensors.camera.notice if self.sensors.camera else "",
            "started": {each.source: each.started for each in streams if isinstance(each, Stream)},
            "gsr_calibrated": bool(board and board.protocol.calibrated),
        }

    def _answer(self, request: Message, undo: ExitStack) -> Message:
        if "forget" in request:
            self.desk.forget(str(request["forget"]))
        elif (name := request.get("lend")) in self.sensors.by_name:
            session = self.desk.session
            if session and session.flow.here.stage != "check" and not request.get("briefly"):
                raise UserError(f"a session needs the {name}; end it on the dashboard first")
            undo.enter_context(self.sensors.lent(name))
        return self.status()

    def _feed(self, event: Event) -> None:
        self.pipeline.feed(event)
        self.dashboard.watch(event)
        if self.desk.recorder:
            self.desk.recorder.add(event)

    def _new_pipeline(self, inputs: tuple[str, ...]) -> tuple[Settings, list[Stream | Delay], About]:
        site, self._trust = self._site, self._watch.newest
        settings = self.pipeline.estimator.handed_on(replace(settings_of(site), t=self.now(), inputs=inputs))
        self.pipeline = Pipeline(settings, self._trust)
        about = About(
            origin="people" if not site.simulated else "simulated" if site.simulated is True else "proxy",
            release=f"cotrust {RELEASE}, {runtime.NAME}",
            bundle=self._trust.digest,
        )
        return settings, self.sensors.streams(settings.t), about


def _any(descriptors: list[int], ready: list[int]) -> bool:
    return not set(ready).isdisjoint(descriptors)


def settings_of(site: Site) -> Settings:
    settings = Settings(
        inputs=site.inputs,
        cautious=site.trust.cautious_speed,
        blocks=site.study.blocks,
        simulated=bool(site.simulated),
        simulated_people=site.simulated is True,
    )
    if site.tower_camera:
        settings.block_mm = site.tower_camera.block_mm
    return settings

"""Checks every link of a site, by asking its service. Where none is running, one is run for a moment."""

import logging
import shutil
import tempfile
import time
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from edge import RELEASE, bundle, control, runtime, state
from edge.control import Message
from edge.errors import UserError
from edge.link import FILLING, ITS_PROCESS, LENT, PAUSED, log
from edge.outputs.cabinet import IDLE
from edge.service import Service
from edge.site import Site
from edge.study import session
from host_tools.board.probe import self_test

OK, NOTE, FAULT = "ok", "note", "fault"
# A window takes 3 s to fill, and a board 1.5 s to start.
_SETTLE_S = 6.0
_CLOCK_S = 0.005
_THROTTLED = Path("/sys/devices/platform/soc/soc:firmware/get_throttled")


class Check(NamedTuple):
    name: str
    verdict: str
    said: str


def examine(site: Site) -> Iterator[Check]:
    for kind in ("trust", "detector")[: 1 + bool(site.tower_camera)]:
        try:
            found = bundle.load(kind, site.bundle(kind))
        except UserError as error:
            yield Check(f"{kind} model", FAULT, str(error))
            return
        yield Check(f"{kind} model", OK, f"{found.digest[:12]} gives its golden answers under {runtime.NAME}")
    with suppress(OSError):
        if int(_THROTTLED.read_text(), 16) & 0x10001:
            yield Check("power", FAULT, "the Pi's supply has sagged since it started; use a stronger one")

    if status := settled(site):
        yield Check("service", *_release(status))
    else:
        yield Check(
            "service", NOTE, "not running; start it with sudo systemctl start cotrust, or cotrust run"
        )
        if site.board and site.board.port.exists():
            try:
                yield Check(
                    "self-test", OK, f"a test signal of ±{self_test(str(site.board.port))['test_mv']} mV"
                )
            except UserError as error:
                yield Check("self-test", FAULT, str(error))
        status = _trial(site)
    yield from _links(site, status)


def settled(site: Site) -> Message | None:
    """The running service's status, once it has had time to hear every sensor."""
    until = time.monotonic() + _SETTLE_S
    while (status := control.ask(site.state)) and (
        status["uptime"] < _SETTLE_S
        or (
            any(said in (FILLING, LENT) for _, said in status["health"].values()) and time.monotonic() < until
        )
    ):
        time.sleep(0.2)
    return status


def prove(site: Site) -> None:
    """Raises UserError unless the service is this release, and works. Devices may be missing."""
    before = settled(site)
    time.sleep(1)
    if not before or not (status := control.ask(site.state)) or status["uptime"] < before["uptime"]:
        raise UserError("the service does not stay up; see journalctl -u cotrust")
    troubles = [
        status["dashboard"],
        *(said for _, said in status["health"].values() if ITS_PROCESS in said),
    ]
    if status["release"] != RELEASE or status["heartbeat"] == before["heartbeat"] or any(troubles):
        raise UserError(
            f"the service is up and does not work: {max(troubles) or 'no steps; see journalctl -u cotrust'}"
        )


def _release(status: Message) -> tuple[str, str]:
    if status["release"] != RELEASE:
        return FAULT, f"it is release {status['release']}, not {RELEASE}; restart it"
    return OK, f"release {RELEASE}, up for {status['uptime'] / 60:.0f} minutes"


def _trial(site: Site) -> Message:
    """With a state of its own, so that it records nothing and takes up no session. A pause holds."""
    level = log.level
    log.setLevel(logging.ERROR)
    with tempfile.TemporaryDirectory() as scratch:
        with suppress(FileNotFoundError):  # the cabinet is never told more than it was last
            shutil.copy(site.state / state.ADVICE, scratch)
        Path(scratch, state.SESSION).write_bytes(
            session.dump(session.load(site.state / state.SESSION)[0], None)
        )
        Path(scratch, "models").symlink_to(site.pushed_bundle("trust").parent)
        recording = replace(site.recording, folder=site.recordings, keep_days=None)
        with Service(
            replace(site, state=Path(scratch), recording=recording), patient=True, mute=True
        ) as service:
            while service.now() < _SETTLE_S:
                service.turn()
            log.setLevel(level)
            return service.status()


def _links(site: Site, status: Message) -> Iterator[Check]:
    health = status["health"]
    for name, (good, said) in health.items():
        yield Check(name, OK if good else NOTE if said == PAUSED else FAULT, said)
    if "board" in status["started"] and not status["gsr_calibrated"]:
        yield Check("gsr scale", NOTE, "this board is not calibrated; run cotrust calibrate gsr")
    if status["notice"]:
        yield Check("camera mount", NOTE, status["notice"])
    if how := status["started"].get("trigno"):
        cure = (
            "EMG was started by software; a cable from the board to the base's start input aligns it better"
        )
        yield Check("trigger", *((OK, "it started EMG") if how == "trigger" else (NOTE, cure)))
    for source, error in status["clock_errors"].items():
        if error < 1:
            cure = "; its link stutters, so give it a port or a cable of its own" * (error > _CLOCK_S)
            yield Check(f"{source} clock", NOTE if cure else OK, f"within {1000 * error:.2f} ms{cure}")
    working = (
        "it polls our registers" if site.cabinet.protocol == "modbus" else "lines are sent; it never answers"
    )
    yield Check(
        "cabinet",
        OK if not status["cabinet"] else NOTE if status["cabinet"] == IDLE else FAULT,
        status["cabinet"] or working,
    )
    yield Check(
        "dashboard",
        FAULT if status["dashboard"] else OK,
        status["dashboard"] or "cotrust dashboard prints its link",
    )
    if status["recording"]:
        yield Check(
            "recording", FAULT, f"{status['recording']}; free some space, then resume it on the dashboard"
        )

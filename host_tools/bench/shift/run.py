"""Runs the real service and firmware against the cell in lockstep, injects faults, and watches."""

import logging
import os
import random
import select
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from types import SimpleNamespace
from typing import Any
from unittest.mock import patch

import numpy as np
from tqdm import tqdm

from edge import events as ev
from edge.formats import mcap_file, mcap_reader
from edge.link import log
from edge.service import Service
from edge.site_file import read_site
from host_tools.bench.shift.truth import Truth
from host_tools.bench.usage import memory_mb, processes
from host_tools.cell import faults
from host_tools.cell.camera import MODULES, PiCamera
from host_tools.cell.cell import Cell
from host_tools.cell.plan import Plan

ON_THE_PI = ("pi-stalled", "clock-jump", "second-service", "camera-dies", "web-server-dies")
_SLICE_S = 0.036
_STALL_S = 5.0
# The source that each fault takes away, and the flag that must show it. Two may be over before it could.
_ECG, _EMG, _CAMERA = 1, 4, 8
_LOSES = {
    **dict.fromkeys(
        ("usb-unplugged", "usb-renamed", "usb-silent", "usb-bursts", "lead-off"), ("board", _ECG)
    ),
    **dict.fromkeys(set(faults.ONCE) - {"modem-manager"}, ("board", _ECG)),
    **dict.fromkeys(("trigno-gone", "trigno-hung", "emg-silent"), ("trigno", _EMG)),
    **dict.fromkeys(("camera-gone", "camera-hung", "camera-dies"), ("camera", _CAMERA)),
}
_LEAVES_NO_GAP = ("usb-silent", "usb-bursts", "lead-off", "emg-silent", "camera-dies")
_AT_ONCE = (*faults.ONCE, *ON_THE_PI, "camera-hung")


@dataclass
class Fault:
    name: str
    start: float
    end: float = np.inf
    shown: float = 0.0  # seconds from its start to the cabinet's knowing
    back: float = 0.0  # and from its end to the next samples


class Shift:
    def __init__(self, seed: int = 0, micropython: str | None = None) -> None:
        self.now = 0.0
        self.truth = Truth()
        self.faults: list[Fault] = []
        self.steps = self.known = 0
        self.rises: list[float] = []
        self.memory: dict[str, list[float]] = {}
        self._random = random.Random(seed)
        self._heard: dict[str, float] = {}
        self._speed = self._stalled_until = self._date_off = 0.0
        self._unseen: tuple[Fault, int] | None = None
        with ExitStack() as stack:
            self._folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="cotrust-")))
            self._cell = cell = stack.enter_context(
                Cell(self._folder, Plan(seed, micropython=micropython), lambda: self.now)
            )
            assert isinstance(cell.camera, PiCamera)
            stack.enter_context(
                patch.dict(os.environ, PYTHONPATH=str(MODULES), COTRUST_CELL_CAMERA=str(cell.camera.address))
            )
            stack.enter_context(
                patch("edge.sources.filming.time", SimpleNamespace(monotonic=lambda: self.now))
            )
            wall = time.time
            stack.enter_context(patch("time.time", lambda: wall() + self._date_off))
            stack.callback(log.setLevel, log.level)
            log.setLevel(logging.ERROR)  # every fault is worth a line
            stack.callback(self._read_recording)
            self._service = stack.enter_context(Service(read_site(cell.site), lambda: self.now, self._wait))
            self._open = stack.pop_all()

    def __enter__(self) -> "Shift":
        return self

    def __exit__(self, *_: object) -> None:
        self._open.close()

    def work(self, seconds: float, calm_s: float) -> None:
        """Every kind of fault comes once before any comes again, each after about `calm_s`."""
        self._tap_cell()
        self._run(6)
        desk = self._service.desk
        for action in ("open", "consent", "next"):
            desk.act(action, {"turn": desk.turn, "operator": "bench", "shift": True, "anyway": True})
        self._run(20)
        desk.act("next", {"turn": desk.turn})
        self._tap_pipeline()
        kinds = (*faults.FAULTS, *ON_THE_PI)
        names = (name for _ in count() for name in self._random.sample(kinds, len(kinds)))
        with tqdm(total=round(seconds), desc="working", unit=" s", disable=None) as progress:
            while self.now < seconds:
                self._run(calm_s * self._random.uniform(0.8, 1.2))
                for name, mb in memory_mb("VmRSS").items():
                    self.memory.setdefault(name, []).append(mb)
                self._suffer(next(names))
                progress.update(round(self.now) - progress.n)
            self._run(5)
        assert desk.session and desk.session.parts == 1 and desk.recorder and not desk.recorder.trouble

    def _suffer(self, name: str) -> None:
        self.faults.append(fault := Fault(name, self.now))
        source, flag = _LOSES.get(name, ("", 0))
        if flag and name not in ("camera-dies", "usb-bursts"):
            self._unseen, fault.shown = (fault, flag), np.inf
        with self._on_the_pi(name) if name in ON_THE_PI else faults.injected(self._cell, name):
            self._run(0.11 if name in _AT_ONCE else self._random.uniform(0.6, 8))
        fault.end = self.now
        if name == "firmware-hung":
            self._run(2)  # it is back when its watchdog fires
        elif name in _AT_ONCE:
            self._run(0.15)
        since = self.now
        while source and self._heard.get(source, 0.0) <= since and self.now < since + 30:
            self._run(0.01)
        fault.back = self.now - (
            since if name == "firmware-hung" else fault.start if name in _AT_ONCE else fault.end
        )
        fault.back *= bool(source)

    @contextmanager
    def _on_the_pi(self, name: str) -> Iterator[None]:
        if name == "pi-stalled":
            self._stalled_until = self.now + _STALL_S
        elif name == "clock-jump":
            self._date_off = self._random.choice([-1, 1]) * 10 ** self._random.uniform(1, 8.5)
        elif name == "second-service":
            command = [
                sys.executable,
                "-m",
                "host_tools.cli",
                "run",
                "--wait",
                "--config",
                str(self._cell.site),
            ]
            second = subprocess.run(
                command, capture_output=True, text=True, timeout=120, cwd=Path(__file__).parents[3]
            )
            assert second.returncode == 1 and "another cotrust" in second.stderr, second.stderr
        else:
            os.kill(processes()["camera" if name == "camera-dies" else "web server"], 9)
        yield

    def _run(self, seconds: float) -> None:
        until = self.now + seconds
        while self.now < until:
            if estimate := self._service.turn():
                self.steps, self.known = self.steps + 1, self.known + bool(estimate.level3)
                whole = len(estimate.sensors) == 3 and not estimate.impaired and estimate.blocks >= 0
                self.rises += [self.now] * (estimate.speed > self._speed > 0 and not whole)
                self._speed = estimate.speed

    def _wait(self, descriptors: list[int], timeout: float) -> list[int]:
        cell, service = self._cell, self._service
        if self._stalled_until > self.now:
            while self.now < self._stalled_until:
                self.now += _SLICE_S
                cell.turn(camera=False)
            return []  # it had looked just before it stood still
        for _ in range(2):
            if ready := select.select(descriptors, [], [], 0)[0]:
                return ready
            cell.answer()
        assert cell.cabinet and service.sensors.camera
        if self._unseen and not cell.cabinet.registers[8] & self._unseen[1]:
            self._unseen[0].shown, self._unseen = self.now - self._unseen[0].start, None
        if self._unseen:  # a poll that waited for the end of a slice would count against the service
            timeout = min(timeout, max(0.0, cell.cabinet.due - self.now))
        self.now += (step := min(timeout, _SLICE_S) + 1e-6)
        # A process takes real time to start, and the disk to write.
        if service.sensors.camera.starting:
            time.sleep(step)
        while service.disk.backlog > 50:
            time.sleep(0.001)
        cell.turn()
        return select.select(descriptors, [], [], 0)[0]

    def _tap_cell(self) -> None:
        cell, truth, signals = self._cell, self.truth, self._cell.script.signals
        assert cell.trigno

        def on_skin(channels: tuple[str, ...], times: ev.Floats) -> ev.Floats:
            values = signals(channels, times)
            if "gsr" in channels:
                truth.add("gsr", times[::20], values[::20, 1])
            return values

        def on_rows(times: ev.Floats, volts: ev.Floats) -> None:
            truth.add("emg_left", times, 1000 * volts[:, 0])
            truth.add("emg_right", times, 1000 * volts[:, 1])

        cell.script.signals, cell.trigno.on_rows = on_skin, on_rows  # type: ignore[method-assign]

    def _tap_pipeline(self) -> None:
        windower = self._service.pipeline.windower
        feed = windower.feed

        def watched(event: ev.Event) -> Any:
            if isinstance(event, ev.Samples | ev.Frame | ev.Detections):
                self._heard[getattr(event, "source", "camera")] = self.now
            for window in (windows := feed(event)):
                self.truth.add_conversions(self._cell.board.conversions)
                self.truth.check(window)
            return windows

        windower.feed = watched  # type: ignore[method-assign]

    def _read_recording(self) -> None:
        """Every hole in its signals, and every fault that must leave one, needs a Gap."""
        for path in self._folder.glob("state/recordings/*.mcap"):
            self.gaps = [
                gap for gap in mcap_file.stored_events(path, "/gap".__eq__) if isinstance(gap, ev.Gap)
            ]
            wanted = [
                (_LOSES[fault.name][0], fault.start, fault.end + 5)
                for fault in self.faults
                # A server that hangs for less than a second is waited for.
                if fault.name in _LOSES
                and fault.name not in _LEAVES_NO_GAP
                and (fault.name != "trigno-hung" or fault.end > fault.start + 1.2)
            ]
            inputs = mcap_reader.read(path).inputs
            for source, channel in (("board", inputs["ecg"]), ("trigno", inputs["emg_left"])):
                last: ev.Floats = np.empty(0)
                for times, _ in channel.read():
                    after = times[len(last) == 0 :][np.diff(np.r_[last, times]) > 1.7 / channel.rate + 0.002]
                    wanted, last = wanted + [(source, t - 0.1, t + 0.6) for t in after.tolist()], times[-1:]
            self.unrecorded = [
                (source, start)
                for source, start, end in wanted
                if not any(gap.source == source and start <= gap.t <= end for gap in self.gaps)
            ]
            stalls = [fault.start for fault in self.faults if fault.name == "pi-stalled"]
            self.lost_in_stalls = [
                gap
                for gap in self.gaps
                if gap.source != "camera" and any(0 < gap.t - t < _STALL_S + 4 for t in stalls)
            ]

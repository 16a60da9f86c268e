"""cotrust run as it is deployed, in a session, seen from outside: by the cabinet and by the kernel."""

import re
import subprocess
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from statistics import median

import numpy as np

from edge import state
from edge.dashboard.access import saved_access
from edge.errors import UserError
from edge.site import StudySite
from edge.study import session
from host_tools.bench import Rows
from host_tools.bench.master import Master
from host_tools.bench.timing import COTRUST, ENVIRONMENT, RIVAL, beside, installed
from host_tools.bench.usage import cpu_s, memory_mb
from host_tools.cell.plan import Plan
from host_tools.cell.process import running_cell

WARM_UP_S = 6.0
_BODY, _CAMERA = 0b111, 0b1000  # flags
# Reads all that a page is sent. What a browser then spends on drawing is the tablet's to pay.
_PAGE = """
import sys, urllib.request
for line in urllib.request.build_opener(urllib.request.ProxyHandler({})).open(sys.argv[1] + "events"): pass
"""


@dataclass
class Rig:
    site: Path
    master: Master
    flags: int  # those that a healthy service shows

    @property
    def state(self) -> Path:
        return self.site.with_name("state")

    @contextmanager
    def service(self) -> Iterator[int]:
        """Its process, once it answers."""
        with running([*COTRUST, "run", "--config", self.site]) as process:
            self.master.await_answer()
            yield process

    def warm_up(self) -> None:
        for _ in range(10):  # a Pi's helper processes take longer to start
            self.master.poll(WARM_UP_S)
            if self.master.registers[8] & self.flags == self.flags:
                return
        raise UserError("the service does not hear every sensor; try again on a less busy machine")

    @contextmanager
    def pages(self, count: int) -> Iterator[None]:
        access = saved_access(self.state)
        assert access
        with ExitStack() as stack:
            for _ in range(count):
                stack.enter_context(running([sys.executable, "-c", _PAGE, access.link("experimenter")]))
            self.master.poll(1)
            yield


@contextmanager
def running(command: Sequence[object]) -> Iterator[int]:
    with subprocess.Popen(list(map(str, command)), env=ENVIRONMENT, stderr=subprocess.DEVNULL) as process:
        try:
            yield process.pid
        finally:
            process.terminate()


@contextmanager
def rig(camera: bool, restless: bool = False) -> Iterator[Rig]:
    """The virtual cell, with our own cabinet, and with a session that the service will take up."""
    with (
        running_cell(Plan(poll=False, restless=restless)) as cell,
        closing(Master(cell.site.with_name("bench"))) as master,
    ):
        text = cell.site.read_text().replace('port = "cabinet"', 'port = "bench"')
        cell.site.write_text(text if camera else re.sub(r"\[camera]\n.*\n", "", text))
        made, going = (
            Rig(cell.site, master, _BODY | _CAMERA * camera),
            session.Session.open("bench", False, StudySite()),
        )
        going.consented = True
        made.state.mkdir()
        (made.state / state.SESSION).write_bytes(session.dump(False, going))
        yield made


def live(seconds: float) -> Rows:
    for name, camera in (("without a camera", False), ("with the tower camera", True)):
        with rig(camera) as cell:
            starts = []
            for _ in range(5):
                start = time.perf_counter()
                with cell.service():
                    starts.append(time.perf_counter() - start)
            yield f"{name}: start to the first answer", median(starts), f"s, at worst {max(starts):.2f}"
            with cell.service() as service:
                cell.warm_up()
                before, written = cpu_s(service), _recorded(cell)
                delays, missed = cell.master.poll(seconds)
                shares = {part: 100 * (cpu - before[part]) / seconds for part, cpu in cpu_s(service).items()}
                for what, parts, unit in (
                    ("processor", shares, "% of a core"),
                    ("peak memory", memory_mb("VmHWM", service), "MB"),
                ):
                    each = ", ".join(f"{part} {value:.1f}" for part, value in parts.items())
                    yield f"{name}: {what}", sum(parts.values()), f"{unit} ({each})"
                yield f"{name}: requests missed", missed, f"of {missed + len(delays)}"
                yield f"{name}: recording", (_recorded(cell) - written) / seconds * 3600 / 1e6, "MB an hour"


def modbus(seconds: float) -> Rows:
    """With the detector as busy as it gets and two pages open, beside a server that does nothing else."""
    every = 0.023  # out of step with all else, and often enough for the rare worst
    with rig(camera=True, restless=True) as cell:
        cell.flags = _BODY
        with cell.service() as service, ExitStack() as stack:
            cell.warm_up()
            stack.enter_context(cell.pages(2))
            before = cpu_s(service)["camera"]
            delays, missed = cell.master.poll(seconds, every)
            yield "the detector meanwhile", 100 * (cpu_s(service)["camera"] - before) / seconds, "% of a core"
            yield "requests missed", missed, f"of {missed + len(delays)}"
            ours = _spread(delays)
            yield from ((f"request to reply, {name}", ms, "ms") for name, ms in ours.items())
            if installed("pymodbus"):
                other = stack.enter_context(closing(Master(cell.site.with_name("rival"))))
                stack.enter_context(running([*RIVAL, "modbus", other.line.path]))
                other.await_answer()
                for name, ms in _spread(other.poll(seconds, every)[0]).items():
                    yield beside(name, "an idle pymodbus server", ms, ours[name], "ms")


def dashboard(seconds: float) -> Rows:
    """Spells with and without two open pages take turns, so that a busy moment is the same for both."""
    spent = {0: 0.0, 2: 0.0}
    with rig(camera=False) as cell, cell.service() as service:
        cell.warm_up()
        for count in (0, 2) * 3:
            with cell.pages(count):
                before = sum(cpu_s(service).values())
                cell.master.poll(seconds / 6)
                spent[count] += sum(cpu_s(service).values()) - before
        memory = sum(memory_mb("VmHWM", service).values())
    for count, cpu in spent.items():
        yield f"service and web server, {count} pages", 200 * cpu / seconds, "% of a core"
    yield "two pages add", 200 * (spent[2] - spent[0]) / seconds, "% of a core"
    yield "peak memory with them", memory, "MB"


def _spread(delays: list[float]) -> dict[str, float]:
    return dict(zip(("median", "p99", "worst"), 1000 * np.quantile(delays, [0.5, 0.99, 1]), strict=True))


def _recorded(cell: Rig) -> int:
    return sum(path.stat().st_size for path in cell.state.glob("recordings/*"))

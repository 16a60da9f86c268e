"""The running service, with every device of the virtual cell. This process is the service."""

import os
import re
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from edge.errors import UserError
from edge.service import Service
from edge.site import read_site
from host_tools.bench import Rows
from host_tools.cell.plan import Plan
from host_tools.cell.process import RunningCell, running_cell

WARM_UP_S = 5.0
# Reads all that a page is sent. What a browser then spends on drawing is the tablet's to pay.
_PAGE = """
import sys, urllib.request
for line in urllib.request.build_opener(urllib.request.ProxyHandler({})).open(sys.argv[1] + "events"): pass
"""


def live(seconds: float) -> Rows:
    """With a session being recorded. Run it before any other benchmark, since peak memory counts."""
    with _recording() as (cell, service):
        before = cpu_s(service)
        delays, steps = run_for(service, seconds)
        if not delays:
            raise UserError("no estimate was made; try again on a less busy machine")
        yield "steps with an estimate", 100 * len(delays) / steps, "%"
        for name, share in (("median", 0.5), ("p99", 0.99), ("worst", 1.0)):
            yield f"last sample to register, {name}", 1000 * float(np.quantile(delays, share)), "ms"
        cell.report()  # its news has been piling up
        report = cell.report(wait=1)
        yield "cabinet polls missed", report.missed, f"of {report.answered + report.missed}"
        for name, spent in cpu_s(service).items():
            yield f"processor, {name}", 100 * (spent - before[name]) / seconds, "% of a core"
        yield (
            "peak memory, all three processes",
            sum(memory_mb(pid, "VmHWM") for pid in processes(service).values()),
            "MB",
        )
        assert service.desk.recorder
        yield (
            "recording",
            service.desk.recorder.path.stat().st_size / service.now() * 3600 / 1e6,
            "MB an hour",
        )


def dashboard(seconds: float) -> Rows:
    """Spells with and without two open pages take turns, so that a busy moment is the same for both."""
    spent = {0: 0.0, 2: 0.0}
    with _recording() as (_, service):
        command = [sys.executable, "-c", _PAGE, service.dashboard.access.link("experimenter")]
        for count in (0, 2) * 3:
            pages = [subprocess.Popen(command) for _ in range(count)]
            try:
                while len(service.dashboard.pages) != count:
                    service.turn()
                before = cpu_s(service)
                run_for(service, seconds / 6)
                spent[count] += sum(
                    cpu - before[name] for name, cpu in cpu_s(service).items() if name != "camera"
                )
            finally:
                for page in pages:
                    page.kill()
                    page.wait()
    for count, cpu in spent.items():
        yield f"service and web server, {count} pages", 200 * cpu / seconds, "% of a core"
    yield "two pages add", 200 * (spent[2] - spent[0]) / seconds, "% of a core"


def open_session(service: Service) -> None:
    for action in ("open", "consent"):
        service.desk.act(action, {"turn": service.desk.turn, "operator": "bench"})


@contextmanager
def _recording() -> Iterator[tuple[RunningCell, Service]]:
    with running_cell(Plan()) as cell, Service(read_site(cell.site)) as service:
        open_session(service)
        run_for(service, WARM_UP_S)
        yield cell, service


def run_for(service: Service, seconds: float) -> tuple[list[float], int]:
    """The delay of each estimate, and how many steps there were."""
    delays, steps, until = [], 0, service.now() + seconds
    while service.now() < until:
        if estimate := service.turn():
            steps += 1
            # The clock puts a sample no later than its arrival, so this is at least the delay from that.
            if estimate.level3:
                delays.append(service.now() - estimate.newest)
    return delays, steps


def processes(service: Service) -> dict[str, int]:
    assert service.sensors.camera and service.sensors.camera.child.process and service.dashboard.child.process
    person = service.sensors.person and service.sensors.person.child.process
    return ({"person": person.pid} if person else {}) | {
        "service": os.getpid(),
        "camera": service.sensors.camera.child.process.pid,
        "web server": service.dashboard.child.process.pid,
    }


def cpu_s(service: Service) -> dict[str, float]:
    return {
        name: sum(int(path.read_text().split()[0]) for path in Path(f"/proc/{pid}/task").glob("*/schedstat"))
        / 1e9
        for name, pid in processes(service).items()
    }


def memory_mb(pid: int, kind: str) -> float:
    return int(re.findall(kind + r":\s*(\d+)", Path(f"/proc/{pid}/status").read_text())[0]) * 1024 / 1e6

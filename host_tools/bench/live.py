"""The running service, with every device of the virtual cell: delay, memory and processor time."""

import os
import re
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from edge.errors import UserError
from edge.service import Service
from edge.site import read_site
from host_tools.cell.plan import Plan
from host_tools.cell.process import running_cell

_WARM_UP_S = 5.0


def live(seconds: float) -> Iterator[tuple[str, float, str]]:
    """Call it before any other benchmark: this process is the service, and its peak memory counts."""
    delays = []
    with running_cell(Plan()) as cell, Service(read_site(cell.site)) as service:
        while service.now() < _WARM_UP_S:
            service.turn()
        assert service.camera and service.camera.child
        processes = {"service": os.getpid(), "camera": service.camera.child.pid}
        before = {name: _cpu_s(pid) for name, pid in processes.items()}
        steps = 0
        while service.now() < _WARM_UP_S + seconds:
            if estimate := service.turn():
                steps += 1
                # The clock puts a sample no later than its arrival, so this is at least the delay from that.
                if estimate.level3:
                    delays.append(service.now() - estimate.newest)
                report = cell.report()
        if not delays:
            raise UserError("no estimate was made; try again on a less busy machine")
        yield "steps with an estimate", 100 * len(delays) / steps, "%"
        for name, share in (("median", 0.5), ("p99", 0.99), ("worst", 1.0)):
            yield f"last sample to register, {name}", 1000 * float(np.quantile(delays, share)), "ms"
        yield "cabinet polls missed", report.missed, f"of {report.answered + report.missed}"
        for name, pid in processes.items():
            yield f"processor, {name}", 100 * (_cpu_s(pid) - before[name]) / seconds, "% of a core"
        yield "peak memory, service and camera", sum(map(_peak_mb, processes.values())), "MB"


def _cpu_s(pid: int) -> float:
    user, system = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[11:13]
    return (int(user) + int(system)) / os.sysconf("SC_CLK_TCK")


def _peak_mb(pid: int) -> float:
    return int(re.findall(r"VmHWM:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())[0]) * 1024 / 1e6

"""What running processes use, as Linux counts it."""

import os
import re
from contextlib import suppress
from pathlib import Path

_NAMES = {"camera_worker": "camera", "person_worker": "person", "server": "web server"}


def processes(service: int | None = None) -> dict[str, int]:
    """A service, by default this process, and its helpers."""
    found = {"service": (service := service or os.getpid())}
    for folder in Path("/proc").glob("[0-9]*"):
        with suppress(OSError):  # it has just ended
            if int((folder / "stat").read_text().rpartition(")")[2].split()[1]) == service and (
                name := _NAMES.get((folder / "cmdline").read_text().strip("\0").rpartition(".")[2])
            ):
                found[name] = int(folder.name)
    return found


def cpu_s(service: int | None = None) -> dict[str, float]:
    return {
        name: sum(int(path.read_text().split()[0]) for path in Path(f"/proc/{pid}/task").glob("*/schedstat"))
        / 1e9
        for name, pid in processes(service).items()
    }


def memory_mb(kind: str, service: int | None = None) -> dict[str, float]:
    """`VmRSS` is what is resident, and `VmHWM` its peak. A library that they share counts in each."""
    return {
        name: int(re.findall(kind + r":\s*(\d+)", Path(f"/proc/{pid}/status").read_text())[0]) * 1024 / 1e6
        for name, pid in processes(service).items()
    }

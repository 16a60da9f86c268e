"""What a power cut costs: the service is killed, and all that it had not synced is thrown away."""

import os
import random
import stat
import subprocess
import sys
import time
from pathlib import Path
from typing import Any

import numpy as np
from tqdm import trange

from edge.events import Samples
from edge.formats import mcap_file
from edge.service import Service
from edge.site_file import read_site
from host_tools.bench import Rows
from host_tools.bench.latency import open_session
from host_tools.cell.plan import Plan
from host_tools.cell.process import running_cell


def crash(kills: int = 100) -> Rows:
    """One session, which each new service takes up again."""
    moments, losses = random.Random(0), []
    with running_cell(Plan()) as cell:
        for _ in trange(kills, desc="killing", disable=None):
            losses.append(lost_by_a_kill(cell.site, moments.uniform(0.5, 2.5)))
            cell.report()
    yield "kills", kills, ""
    yield "recording lost, median", float(np.median(losses)), "s"
    yield "recording lost, worst", max(losses), "s"


def lost_by_a_kill(site: Path, after: float) -> float:
    """Seconds from the last sample that can be read, of the device that lost more, to the kill."""
    with subprocess.Popen(
        [sys.executable, "-m", __name__, site], stdout=subprocess.PIPE, text=True
    ) as victim:
        assert victim.stdout
        synced = []
        while (line := victim.stdout.readline()).startswith("synced"):
            synced.append(line)
        zero, name = line.rstrip("\n").split(" ", 1)
        path = Path(name)
        time.sleep(after)
        while not path.exists() and victim.poll() is None:  # a slow disk has nothing to open yet
            time.sleep(0.05)
        victim.kill()
        killed = time.monotonic() - float(zero)
        synced += victim.stdout.readlines()
    said = list(map(str.split, synced))
    sizes = [int(size) for what, inode, size in said if (what, inode) == ("synced", str(path.stat().st_ino))]
    os.truncate(path, sizes[-1])
    last = {source: float(t) for what, source, t in said if what == "began"}
    last |= {event.source: event.t for event in mcap_file.stored_events(path) if isinstance(event, Samples)}
    return killed - min(last.values(), default=killed)


def _serve(site: Path) -> None:
    """The real service, which also prints when each device began, and how much every fsync has made safe."""
    fsync = os.fsync

    def watched(descriptor: Any) -> None:
        before = os.fstat(descriptor)
        fsync(descriptor)
        if stat.S_ISREG(before.st_mode):
            os.write(1, f"synced {before.st_ino} {before.st_size}\n".encode())

    os.fsync = watched  # type: ignore[assignment]
    with Service(read_site(site)) as service:
        if not service.desk.session:
            open_session(service)
        assert service.desk.recorder
        os.write(1, f"{time.monotonic() - service.now()} {service.desk.recorder.path}\n".encode())
        began = set[str]()  # before that, a device has nothing to lose
        while True:
            before = service.now()
            service.turn()
            for source in service.pipeline.windower.clocks.keys() - began:
                began.add(source)
                os.write(1, f"began {source} {before}\n".encode())


if __name__ == "__main__":
    _serve(Path(sys.argv[1]))

"""From a window's last sample to the cabinet's register, by the virtual devices' own account of it."""

from bisect import bisect_left
from dataclasses import dataclass
from math import floor
from time import monotonic

import numpy as np

from edge.errors import UserError
from edge.service import Service, shorten_pauses
from edge.site_file import read_site
from host_tools.bench import Rows
from host_tools.bench.live import WARM_UP_S
from host_tools.cell.plan import Plan
from host_tools.cell.process import RunningCell, running_cell


@dataclass
class Step:
    published: float
    last: dict[str, int]  # the counter of each device's last sample in the window


def latency(seconds: float) -> Rows:
    """With every sensor, the camera, a recording and a cabinet. This process is the service."""
    with running_cell(Plan(timed=True)) as cell, Service(read_site(cell.site)) as service:
        open_session(service)
        run_for(service, WARM_UP_S)
        steps = run_for(service, seconds)
        delays = delays_of(steps, cell)
    yield "steps with an estimate", len(steps), ""
    for since, own in zip(("arrival", "acquisition"), delays, strict=True):
        for name, share in (("median", 0.5), ("p99", 0.99), ("worst", 1.0)):
            yield f"last sample's {since} to the register, {name}", 1000 * np.quantile(own, share), "ms"


def open_session(service: Service, **agreed: bool) -> None:
    for action in ("open", "consent"):
        service.desk.act(action, {"turn": service.desk.turn, "operator": "bench", **agreed})


def run_for(service: Service, seconds: float) -> list[Step]:
    """The steps that gave an estimate."""
    shorten_pauses()
    steps, until = [], service.now() + seconds
    while service.now() < until:
        if (estimate := service.turn()) and estimate.level3:
            # The turn goes on a little after the register is set, so this is on the safe side.
            published, end = monotonic(), service.pipeline.start + estimate.t
            clocks = service.pipeline.windower.clocks
            steps.append(Step(published, {name: floor(clock.counter(end)) for name, clock in clocks.items()}))
    return steps


def delays_of(steps: list[Step], cell: RunningCell) -> tuple[list[float], list[float]]:
    """Since the window was whole on the wire, and since the earlier of its last samples was taken."""
    if not steps:
        raise UserError("no estimate was made; try again on a less busy machine")
    for _ in range(3):  # its news has been piling up
        cell.report(wait=1)
    sent = {name: [each for each in cell.sent if each.source == name] for name in steps[-1].last}
    arrival, acquisition = [], []
    for step in steps:
        arrived, taken = [], []
        for name, last in step.last.items():
            carrier = sent[name][
                min(bisect_left(sent[name], last, key=lambda each: each.last), len(sent[name]) - 1)
            ]
            # One that was too late for its step was never part of the window.
            arrived += [carrier.at] if carrier.at < step.published else []
            taken.append(carrier.taken - (carrier.last - last) * carrier.period)
        acquisition.append(step.published - min(taken))
        arrival.append(step.published - max(arrived, default=min(taken)))
    return arrival, acquisition

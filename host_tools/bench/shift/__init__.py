"""A whole shift in the virtual cell, on a stepped clock, with faults all through it."""

from host_tools.bench import Rows
from host_tools.bench.shift.run import Shift


def shift(hours: float = 8.0) -> Rows:
    with Shift() as run:
        run.work(3600 * hours, calm_s=100.0)
    yield "hours", run.now / 3600, ""
    yield "faults", len(run.faults), f"of {len({fault.name for fault in run.faults})} kinds"
    yield "windows checked against the wire", run.truth.checked, ""
    yield "with a stale or invented sample", len(run.truth.wrong), ""
    yield "steps with an estimate", 100 * run.known / run.steps, "%"
    yield "rises of advice with something lost", len(run.rises), ""
    yield "gaps recorded", len(run.gaps), ""
    yield "gaps not recorded", len(run.unrecorded), ""
    yield "gaps from stalls of the Pi", len(run.lost_in_stalls), ""
    for what, key in (("lost, until the cabinet sees it", "shown"), ("back, until it streams", "back")):
        seconds, name = max((getattr(fault, key), fault.name) for fault in run.faults)
        yield f"a sensor {what}, worst", seconds, f"s ({name})"
    for name, sizes in run.memory.items():
        settled = sizes[len(sizes) // 8 :]
        yield (
            f"memory after the first eighth, {name}",
            max(settled) - min(settled),
            f"MB of spread, at {settled[0]:.0f}",
        )

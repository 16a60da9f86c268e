"""cotrust sim"""

import time
from argparse import Namespace
from contextlib import suppress

from host_tools.folders import new_folder, require_empty


def run(options: Namespace) -> None:
    if options.kind == "cell":
        _cell(options)
        return
    with new_folder(options.out) as draft:
        if options.kind == "cohort" and options.handover:
            from host_tools.sim.handover import write_handovers

            write_handovers(draft, options.people, options.seed, options.pace)
            made = f"{options.people} simulated people"
        elif options.kind == "cohort":
            from host_tools.sim.cohort import write_cohort

            write_cohort(draft, options.people, options.seed, options.pace, options.conduct)
            made = f"{options.people} simulated people"
        else:
            from host_tools.sim.towers import write_towers

            write_towers(draft, options.count, tuple(options.size), options.seed)
            made = f"{options.count} labelled images"
    print(f"Wrote {made} to {options.out}")


def _cell(options: Namespace) -> None:
    from host_tools.cell.cell import Cell
    from host_tools.cell.plan import Plan
    from host_tools.cell.site import is_cells

    # An earlier run leaves its recordings, and its site file if that was changed.
    require_empty(
        options.out, but={"state", "site.toml"} if is_cells(options.out / "site.toml") else {"state"}
    )
    with Cell(options.out, Plan.of(options, poll=options.poll)) as cell, suppress(KeyboardInterrupt):
        print(
            f"The virtual cell is running; Ctrl-C stops it. Start the service with\n"
            f"  cotrust run --config {cell.site}"
        )
        if not options.poll:
            print(f"and point your cabinet program at {cell.robot}, or try")
            print(f"  mbpoll -m rtu -b 115200 -P none -a 1 -0 -r 4096 -c 12 {cell.robot}")
        print(end="", flush=True)
        while cell.now() < (options.seconds or float("inf")):
            cell.check()
            time.sleep(0.1)

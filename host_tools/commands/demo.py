"""cotrust demo"""

import os
import sys
import threading
import webbrowser
from argparse import Namespace
from contextlib import suppress
from dataclasses import replace

from edge.errors import UserError
from edge.service import Service, shorten_pauses
from edge.site_file import read_site
from edge.tower.risk import COLLAPSED, UNSTACKED
from edge.trust.estimate import NO_CAMERA, Estimate
from host_tools.cell.plan import Plan
from host_tools.cell.process import running_cell

_DEFAULT_S = 45.0
_HEADER = "   time  state        trust             sure  speed  blocks  risk       sensors"
_RISKS = {UNSTACKED: "none yet", COLLAPSED: "collapsed", NO_CAMERA: "no camera"}


def run(options: Namespace) -> None:
    seconds = options.seconds or (float("inf") if options.replay or options.cabinet else _DEFAULT_S)
    with running_cell(Plan.of(options, poll=not options.cabinet)) as cell:
        site = read_site(cell.site)
        site = replace(
            site,
            cabinet=replace(site.cabinet, port=options.cabinet or site.cabinet.port),
            trust=replace(site.trust, bundle=options.bundle),
            recording=replace(site.recording, folder=options.record and options.record.absolute()),
        )
        with Service(site) as service, suppress(KeyboardInterrupt):
            shorten_pauses()
            if not options.json:
                who = f"{options.replay} plays" if options.replay else "A simulated person works"
                print(f"{who} in the virtual cell; Ctrl-C stops it. The first window takes 3 s to fill.")
                print(f"Dashboard: {(link := service.dashboard.access.link('experimenter'))}")
                print(_HEADER, flush=True)
                # On a desktop. Elsewhere a text browser would take over the terminal.
                if sys.stdout.isatty() and {"DISPLAY", "WAYLAND_DISPLAY"} & os.environ.keys():
                    threading.Thread(target=webbrowser.open, args=[link], daemon=True).start()
            shown = 0
            # With no limit given, it stays for as long as somebody is looking.
            while service.now() < seconds or (service.dashboard.pages and not options.seconds):
                if estimate := service.turn():
                    if options.json or int(estimate.t) > shown:
                        print(estimate.to_json() if options.json else _row(estimate), flush=True)
                        shown = int(estimate.t)
                    if cell.report().ended:
                        break
        report = cell.report()

    if options.cabinet:
        return
    if not report.answered and seconds > 2:
        raise UserError("the virtual cabinet got no answer; try again on a less busy machine")
    print(
        f"The virtual cabinet got {report.answered} Modbus replies and missed {report.missed}. "
        f"Its last reading: {' '.join(map(str, report.registers))}",
        file=sys.stderr if options.json else sys.stdout,
    )


def _row(estimate: Estimate) -> str:
    word = ("", "low", "medium", "high")[estimate.level3]
    trust = (
        f"{'#' * estimate.level7:.<7} {estimate.level7} {word:6}  {estimate.confidence:3}%" if word else ""
    )
    blocks = estimate.blocks if estimate.blocks >= 0 else ""
    risk = _RISKS.get(estimate.risk, f"{estimate.risk:.1f} mm")
    return (
        f"{estimate.t:6.1f}s  {estimate.state:11}  {trust:22}  {estimate.speed:4}%  {blocks:6}  {risk:9}  "
        + " ".join(estimate.sensors)
    )

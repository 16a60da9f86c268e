"""cotrust doctor"""

import json
from argparse import Namespace

from edge.errors import UserError
from host_tools.doctor import FAULT, examine, prove
from host_tools.sites import site_of


def run(options: Namespace) -> None:
    site = site_of(options.config)
    if options.service:
        prove(site)
        return
    faults = []
    for check in examine(site):
        faults += [check.name] * (check.verdict == FAULT)
        verdict = check.verdict.upper() if check.verdict == FAULT else check.verdict
        print(
            json.dumps(check._asdict()) if options.json else f"{verdict:5}  {check.name:14}  {check.said}",
            flush=True,
        )
    if faults:
        raise UserError(f"not working: {', '.join(faults)}; each line above has its cure")

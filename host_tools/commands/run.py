"""cotrust run"""

import sys
from argparse import Namespace
from contextlib import suppress

from edge.service import Service
from edge.site import read_site


def run(options: Namespace) -> None:
    site = read_site(options.config)
    with Service(site) as service, suppress(KeyboardInterrupt):
        print(f"Serving {site.cabinet.protocol} on {site.cabinet.port}; Ctrl-C stops it.", file=sys.stderr)
        # Never the link itself: this goes to a log, and the link holds the token.
        print(f"For the dashboard, run: cotrust dashboard --config {options.config}", file=sys.stderr)
        while True:
            service.turn()

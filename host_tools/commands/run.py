"""cotrust run"""

import sys
from argparse import Namespace
from contextlib import suppress

from edge import systemd
from edge.link import log
from edge.service import Service, shorten_pauses
from host_tools.sites import site_of, site_path

_WATCHDOG_STEPS = 9


def run(options: Namespace) -> None:
    site = site_of(options.config)
    with Service(site, patient=options.wait) as service, suppress(KeyboardInterrupt):
        shorten_pauses()
        systemd.notify("READY=1")
        print(f"Serving {site.cabinet.protocol} on {site.cabinet.port}; Ctrl-C stops it.", file=sys.stderr)
        # Never the link itself: this goes to a log, and the link holds the token.
        print(
            f"For the dashboard, run: cotrust dashboard --config {site_path(options.config)}", file=sys.stderr
        )
        battery = service.sensors.battery
        while True:
            # Only a step feeds the watchdog, so a loop that turns and makes none is restarted too.
            if (estimate := service.turn()) and estimate.heartbeat % _WATCHDOG_STEPS == 0:
                systemd.notify("WATCHDOG=1")
                if battery and battery.flat:
                    log.warning(
                        "the battery is nearly flat; shutting down. Charge it, and the session goes on"
                    )
                    sys.exit(systemd.BATTERY_FLAT)

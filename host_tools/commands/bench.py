"""cotrust bench"""

import json
from argparse import Namespace


def run(options: Namespace) -> None:
    for name in ("live", "model", "tower", "replay"):
        if options.only and name not in options.only:
            continue
        if not options.json:
            print(f"{name} (simulated input)", flush=True)
        if name == "live":
            from host_tools.bench.live import live

            rows = live(options.seconds)
        else:
            from host_tools.bench import models

            rows = getattr(models, name)()
        for what, value, unit in rows:
            row = {"bench": name, "what": what, "value": round(float(value), 3), "unit": unit}
            print(json.dumps(row) if options.json else f"  {what:42} {round(value, 2):8g} {unit}", flush=True)

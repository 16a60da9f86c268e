"""cotrust bench"""

import json
from argparse import Namespace
from importlib import import_module

# Each benchmark's module. The last two take minutes, and run only when they are named.
_MODULES = {"live": "live", "dashboard": "live", "model": "models", "tower": "models", "replay": "files"}
_SLOW = {"convert": "files", "crash": "crash"}


def run(options: Namespace) -> None:
    for name, module in (_MODULES | _SLOW).items():
        if name not in (options.only or _MODULES):
            continue
        if not options.json:
            print(f"{name} (simulated input)", flush=True)
        measure = getattr(import_module(f"host_tools.bench.{module}"), name)
        for what, value, unit in measure(options.seconds) if module == "live" else measure():
            row = {"bench": name, "what": what, "value": round(float(value), 3), "unit": unit}
            print(json.dumps(row) if options.json else f"  {what:42} {round(value, 2):8g} {unit}", flush=True)

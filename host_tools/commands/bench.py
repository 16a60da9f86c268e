"""cotrust bench"""

import json
from argparse import Namespace
from importlib import import_module

# Each benchmark's module. The slow ones take minutes or need real data, and run only when they are named.
_MODULES = {"live": "live", "dashboard": "live", "model": "models", "tower": "models", "replay": "files"}
_SLOW = {"convert": "files", "crash": "crash", "beats": "real", "maus": "real", "realism": "real"}


def run(options: Namespace) -> None:
    for name, module in (_MODULES | _SLOW).items():
        if name not in (options.only or _MODULES):
            continue
        if not options.json:
            print(name if module == "real" else f"{name} (simulated input)", flush=True)
        measure = getattr(import_module(f"host_tools.bench.{module}"), name)
        for what, value, unit in measure(options.seconds) if module == "live" else measure():
            row = {"bench": name, "what": what, "value": round(float(value), 3), "unit": unit}
            print(json.dumps(row) if options.json else f"  {what:50} {round(value, 3):8g} {unit}", flush=True)

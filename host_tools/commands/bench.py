"""cotrust bench"""

import json
from argparse import Namespace
from importlib import import_module

from host_tools.bench import BENCHMARKS, QUICK


def run(options: Namespace) -> None:
    for name, module in BENCHMARKS.items():
        if name not in (options.only or QUICK):
            continue
        if not options.json:
            print(name if module == "real" else f"{name} (simulated input)", flush=True)
        measure = getattr(import_module(f"host_tools.bench.{module}"), name)
        lengths = {"live": [options.seconds], "person": [options.seconds], "shift": [options.hours]}
        for what, value, unit in measure(*lengths.get(module, [])):
            row = {"bench": name, "what": what, "value": round(float(value), 3), "unit": unit}
            print(json.dumps(row) if options.json else f"  {what:50} {round(value, 3):8g} {unit}", flush=True)

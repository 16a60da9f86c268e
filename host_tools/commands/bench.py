"""cotrust bench"""

import json
from argparse import Namespace
from importlib import import_module

from host_tools.bench import BENCHMARKS, USUAL


def run(options: Namespace) -> None:
    for name, module in BENCHMARKS.items():
        if name not in (options.only or USUAL):
            continue
        if not options.json:
            print(name if module == "real" else f"{name} (simulated input)", flush=True)
        measure = getattr(import_module(f"host_tools.bench.{module}"), name)
        lengths = dict.fromkeys(("live", "latency", "person"), (options.seconds,)) | {
            "shift": (options.hours,)
        }
        for what, value, unit in measure(*lengths.get(module, ())):
            row = {"bench": name, "what": what, "value": round(float(value), 4), "unit": unit}
            print(json.dumps(row) if options.json else f"  {what:66} {value:8.4g} {unit}", flush=True)

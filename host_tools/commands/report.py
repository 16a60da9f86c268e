"""cotrust report"""

import json
from argparse import Namespace
from pathlib import Path

from host_tools.folders import new_file
from host_tools.report.build import write_report


def run(options: Namespace) -> None:
    out: Path = options.out
    page = out if out.suffix == ".html" else out / "report.html"
    table = page.with_suffix(".csv")
    with new_file(page) as page_draft, new_file(table) as table_draft:
        figures = write_report(options.folder, page_draft, table_draft)
    if options.json:
        print(json.dumps({"page": str(page), "table": str(table), **figures}))
        return
    print(
        f"{figures['people']} people and {figures['steps']} steps (origin: {', '.join(figures['origins'])})."
    )
    for name in ("trust", "workload"):
        if means := ", ".join(
            f"{level} {own['mean']:.2f}" for level, own in figures[name]["by_difficulty"].items()
        ):
            test = figures[name]["repeated"]
            print(f"{name}: {means}" + (f"; repeated-measures p = {test['p_corrected']:.2g}" if test else ""))
    print(f"Wrote {page} and {table}")

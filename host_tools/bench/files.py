"""Replay and conversion of files, short and long, each run as a user would run it."""

import tempfile
from pathlib import Path

from host_tools.bench import Rows, inputs
from host_tools.bench.timing import COTRUST, RIVAL, Cost, beside, cost_of, installed, row

# A session takes about a quarter of an hour.
MINUTES = (3, 150)


def replay() -> Rows:
    forms = {"a CSV folder": (inputs.write_csv, "a"), "a live recording": (inputs.write_live, "a.mcap")}
    if installed("pyedflib"):
        forms["EDF"] = inputs.write_edf, "a.edf"
    if installed("pyxdf"):
        forms["XDF"] = inputs.write_xdf, "a.xdf"
    for name, (write, file) in forms.items():
        for minutes in MINUTES:
            with tempfile.TemporaryDirectory() as scratch:
                path, what = write(Path(scratch, file), minutes), f"{minutes} minutes, {name}"
                cost = cost_of([*COTRUST, "replay", path])
                yield what, 60 * minutes / cost.seconds, f"times real time, in {cost.mb:.0f} MB"
                yield row(f"{what}: info", info := cost_of([*COTRUST, "info", path]))
                out = Path(scratch, "b" if path.suffix == ".mcap" else "b.mcap")
                yield row(f"{what}: convert", converted := cost_of([*COTRUST, "convert", path, "--out", out]))
                if name == "XDF":
                    yield _against(f"{what}: info", info, "pyxdf", "xdf", path)
                if not path.is_dir():
                    continue
                yield row(f"{what}: beats", beats := cost_of([*COTRUST, "replay", path, "--topic", "beats"]))
                if installed("pandas", "neurokit2"):
                    copy = Path(scratch, "c.mcap")
                    yield _against(f"{what}: info", info, "pandas", "read", path)
                    yield _against(f"{what}: convert", converted, "pandas and mcap", "convert", path, copy)
                    yield _against(f"{what}: beats", beats, "NeuroKit2", "beats", path)


def _against(what: str, ours: Cost, rival: str, *arguments: object) -> tuple[str, float, str]:
    theirs = cost_of([*RIVAL, *arguments])
    return beside(what, rival, theirs.seconds, ours.seconds, f"s, in {theirs.mb:.0f} MB")


def convert() -> Rows:
    """It needs 4 GB of scratch space."""
    taken = {}
    for hours in (1, 10):
        with tempfile.TemporaryDirectory() as scratch:
            source, middle = inputs.write_csv(Path(scratch, "a"), 60 * hours), Path(scratch, "middle.mcap")
            for way, (path, out) in {
                "CSV to MCAP": (source, middle),
                "MCAP to CSV": (middle, Path(scratch, "back")),
            }.items():
                yield row(f"{way}, {hours} h", cost := cost_of([*COTRUST, "convert", path, "--out", out]))
                taken[way, hours] = cost.seconds
                if hours > 1:
                    yield f"{way}, {hours} h against 1 h", taken[way, hours] / taken[way, 1], "times as long"
            yield f"converted recording, {hours} h", middle.stat().st_size / hours / 1e6, "MB an hour"

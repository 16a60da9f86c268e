"""cotrust train"""

import json
from argparse import Namespace
from pathlib import Path
from typing import Any

from edge.errors import UserError
from edge.link import log
from host_tools.folders import new_folder
from host_tools.scores import describe

# The noise stress test is made from this record, so it is never trained on.
_STRESS_RECORD = "118"


def run(options: Namespace) -> None:
    if options.start and options.model != "detector":
        raise UserError("--from is for the detector; add --model detector, or leave it out")
    if options.model == "fusion":
        _fusion(options)
        return
    with new_folder(options.out) as draft:
        manifest = {"detector": _detector, "beats": _beats}.get(options.model, _trust)(options, draft)
    if options.json:
        print(json.dumps({"bundle": str(options.out), **manifest}))
        return
    print(describe(manifest), f"Wrote {options.out}.", sep="\n")
    if options.model != "beats":
        print(f"Next: cotrust push HOST {options.out}")


def _fusion(options: Namespace) -> None:
    from edge.formats.study import read_study

    with new_folder(options.out) as draft:
        study, _ = read_study(options.folder)
        from export.fusion.train import train

        manifests = train(study, draft, options.encoder, options.epochs, options.seed)
    for name, manifest in manifests.items():
        print(
            json.dumps({"bundle": str(options.out / name), **manifest})
            if options.json
            else describe(manifest)
        )


def _trust(options: Namespace, draft: Path) -> dict[str, Any]:
    from edge.formats.study import read_study

    study, pilots = read_study(options.folder)  # before torch, which is slow to load
    if pilots:
        log.warning("%d pilot sessions are left out", len(pilots))
    from export import trust

    return trust.train(study, draft, options.model, options.epochs, options.seed)


def _detector(options: Namespace, draft: Path) -> dict[str, Any]:
    from export.detector import train

    return train.train(options.folder, draft, options.epochs, options.seed, options.start)


def _beats(options: Namespace, draft: Path) -> dict[str, Any]:
    from export import beats
    from host_tools.formats import annotated

    paths = [path for path in annotated.headers(options.folder / "mitdb") if path.stem != _STRESS_RECORD]
    records = [
        beats.Annotated(path.stem, annotated.leads_at_500_hz(path), annotated.beat_times(path))
        for path in paths
    ]
    return beats.train(
        records, annotated.noises(options.folder / "nstdb"), draft, 1000 * (options.epochs or 9), options.seed
    )

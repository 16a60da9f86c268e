"""cotrust train"""

import json
from argparse import Namespace
from typing import Any

from edge.link import log
from host_tools.folders import new_folder


def run(options: Namespace) -> None:
    with new_folder(options.out) as draft:
        if options.model == "detector":
            from export.detector import train as detector

            manifest = detector.train(options.folder, draft, options.epochs or 7, options.seed)
        else:
            from edge.formats.study import read_study

            study, pilots = read_study(options.folder)  # before torch, which is slow to load
            if pilots:
                log.warning("%d pilot sessions are left out", len(pilots))
            from export import pptp, trust

            manifest = trust.train(study, draft, pptp.Config(), options.epochs or 3, options.seed)
    print(json.dumps({"bundle": str(options.out), **manifest}) if options.json else describe(manifest))


def describe(manifest: dict[str, Any]) -> str:
    trained, scores = manifest["trained_on"], manifest["scores"]
    if manifest["kind"] == "trust":
        lines = [
            f"A trust model, trained on {len(trained['operators'])} people (origin: {trained['origin']}).",
            f"On {len(scores['operators'])} others, averaged over people:",
            *(
                f"  {name:9} three levels {row['accuracy3']:.1%} (balanced {row['balanced3']:.1%}), "
                f"seven levels {row['accuracy7']:.1%}"
                for name, row in (("int8", scores["int8"]), ("majority", scores["majority"]))
            ),
        ]
    else:
        lines = [
            f"A block detector, trained on {trained['images']} images (origin: {trained['origin']}).",
            f"On {scores['images']} others, {scores['found']:.1%} of blocks are found with IoU above 0.85.",
        ]
    agreement = ", ".join(f"{share:.1%} under {name}" for name, share in scores["agreement"].items())
    return "\n".join([*lines, f"int8 agrees with float: {agreement}."])

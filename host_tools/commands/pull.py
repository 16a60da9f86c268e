"""cotrust pull"""

import json
from argparse import Namespace
from collections import Counter

from tqdm import tqdm

from edge.errors import UserError
from host_tools.remote.pull import pull
from host_tools.remote.ssh import connected


def run(options: Namespace) -> None:
    results: Counter[str] = Counter()
    with connected(options.host) as channel:
        for file in pull(channel, options.folder):
            results[file["result"]] += 1
            if options.json or file["result"] != "same":
                tqdm.write(json.dumps(file) if options.json else f"{file['result']:9} {file['file']}")
    if not options.json:
        print(f"{results['new']} new, {results['longer']} longer, {results['same']} already here.")
        if results["withdrawn"]:
            print(f"{results['withdrawn']} were withdrawn on the Pi, and so are deleted here too.")
    if results["conflict"]:
        raise UserError(
            f"{results['conflict']} files here differ from the Pi's; move them away, and run this again"
        )

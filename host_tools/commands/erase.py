"""cotrust erase"""

import json
import sys
from argparse import Namespace

from edge.errors import UserError
from edge.site import DEFAULT_STATE
from host_tools.erase import erase, find
from host_tools.sites import site_if_any


def run(options: Namespace) -> None:
    site = site_if_any(options.config)
    state = site.state if site else DEFAULT_STATE
    if missing := [folder for folder in options.folders if not folder.is_dir()]:
        raise UserError(
            f"{missing[0]} is not a folder; name the folders that hold recordings, reports and bundles"
        )
    named = [*options.folders, state, *([site.recordings, site.trust.bundle] if site else [])]
    places = list(dict.fromkeys(place.resolve() for place in named if place and place.is_dir()))
    held = find(options.operator, places, state)

    if held.files and not options.yes and not options.dry_run and sys.stdin.isatty():
        print(*held.files, sep="\n", file=sys.stderr)
        print(f"Delete these {len(held.files)} files for good? [y/N] ", end="", file=sys.stderr, flush=True)
        if sys.stdin.readline().strip().lower() not in ("y", "yes"):
            raise UserError("nothing was erased; answer y, or add --yes")
    if not options.dry_run:
        erase(held, options.operator, state)

    found = {
        "would_erase" if options.dry_run else "erased": held.files,
        "session": held.session,
        "bundles": held.bundles,
        "left": held.left,
        "searched": places,
    }
    if options.json:
        print(json.dumps(found, default=str))
        return
    verb = "would erase" if options.dry_run else "erased"
    for path in [*held.files, *(["their open session"] if held.session else [])]:
        print(verb, path)
    for path in held.bundles:
        print(f"trained or scored on them, so train it again and delete it: {path}")
    for path in held.left:
        print(f"may be theirs, and was left for you to look at: {path}")
    if not (held.files or held.session or held.bundles or held.left):
        print("Nothing is held on that operator here.")
    print(
        f"Searched {', '.join(map(str, places)) or 'nothing'}. "
        "Name any other folders, and do this on each machine."
    )

"""cotrust push"""

import json
from argparse import Namespace

from edge import bundle
from edge.formats import profile
from host_tools.remote.models import is_person, push
from host_tools.remote.ssh import connected


def run(options: Namespace) -> None:
    if (path := options.bundle) and not is_person(path):  # a mistake here needs no connection
        _ = profile.read_profile(path) if path.suffix == profile.SUFFIX else bundle.load(None, path)
    with connected(options.host) as channel:
        if not path:
            channel.say(do="back", kind=options.back)
        done = push(channel, path) if path else channel.hear()
    if options.json:
        print(json.dumps(done))
    elif done["kind"] == "person":
        print(f"{options.host} has the face and pose models.")
    elif done["kind"] == "profile":
        print(f"{options.host} has the profile. The operator's next shift loads it.")
    else:
        which = "the shipped" if done["shipped"] else "the"
        use = "is using" if done["running"] else "has checked, and at its next start will use,"
        print(f"{options.host} {use} {which} {done['kind']} bundle {done['bundle'][:12]}.")
        if done["stale_profiles"]:
            print(f"Profiles of another bundle: {done['stale_profiles']}. Calibrate their operators again.")
        print(f"The way back: cotrust push {options.host} --back {done['kind']}")

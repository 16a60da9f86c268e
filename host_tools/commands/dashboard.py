"""cotrust dashboard"""

import json
from argparse import Namespace

import segno

from edge.dashboard.access import ROLES, saved_access
from edge.errors import UserError
from host_tools.sites import site_of


def run(options: Namespace) -> None:
    state = site_of(options.config).state
    if not (access := saved_access(state)):
        raise UserError(f"{state} holds no dashboard's tokens yet; start cotrust run once, as this user")
    if options.json:
        print(json.dumps({role: access.link(role) for role in ROLES}))
        return
    segno.make(access.link("experimenter"), error="l").terminal(compact=True)
    for role in ROLES:
        print(f"{role:13} {access.link(role)}")
    print("Whoever has a link can use its page. The code is the experimenter's.")

"""cotrust remote: the Pi's end of pull and push."""

import sys
from argparse import Namespace
from contextlib import suppress
from importlib import import_module

from edge.errors import UserError
from host_tools.remote.ssh import GREETING, Channel, CutError
from host_tools.sites import site_of

# Each one's module, which is imported only then: pull has no use for an interpreter.
_JOBS = {"offer": "recordings", "send": "recordings", "take": "models", "back": "models"}


def run(options: Namespace) -> None:
    site, channel = site_of(options.config), Channel(sys.stdin.buffer, sys.stdout.buffer)
    with suppress(CutError):  # which is how it ends
        channel.write(GREETING)
        while request := channel.hear():
            try:
                job = request.pop("do")
                getattr(import_module(f"host_tools.remote.{_JOBS[job]}"), job)(site, channel, **request)
            except (UserError, OSError) as error:
                channel.say(error=f"{error}; check its disk" if isinstance(error, OSError) else str(error))
                return

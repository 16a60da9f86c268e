"""cotrust remote: the Pi's end of pull and push."""

import sys
from argparse import Namespace
from collections.abc import Callable
from contextlib import suppress

from edge.errors import UserError
from host_tools.remote import models, recordings
from host_tools.remote.ssh import GREETING, Channel, CutError
from host_tools.sites import site_of

_JOBS: dict[str, Callable[..., None]] = {
    "offer": recordings.offer,
    "send": recordings.send,
    "take": models.take,
    "back": models.back,
}


def run(options: Namespace) -> None:
    site, channel = site_of(options.config), Channel(sys.stdin.buffer, sys.stdout.buffer)
    with suppress(CutError):  # which is how it ends
        channel.write(GREETING)
        while request := channel.hear():
            try:
                _JOBS[request.pop("do")](site, channel, **request)
            except (UserError, OSError) as error:
                channel.say(error=f"{error}; check its disk" if isinstance(error, OSError) else str(error))
                return

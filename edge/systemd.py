"""Tells systemd that the service is up, and feeds its watchdog. Elsewhere it does nothing."""

import os
import socket
from contextlib import suppress

# With this exit code the unit powers the Pi off.
BATTERY_FLAT = 75


def notify(state: str) -> None:
    if address := os.environ.get("NOTIFY_SOCKET"):
        with suppress(OSError), socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as link:
            link.sendto(
                state.encode(), socket.MSG_DONTWAIT, "\0" + address[1:] if address[0] == "@" else address
            )

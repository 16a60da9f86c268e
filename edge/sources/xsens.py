"""An Xsens suit, through MVN's UDP stream."""

import socket
from collections.abc import Collection
from contextlib import suppress

from edge.errors import UserError
from edge.events import Event
from edge.link import Now, Patience, Status
from edge.site import XsensSite
from edge.sources.xsens_protocol import XsensProtocol

_SILENT_S = 3.0
_MOST = 400  # datagrams in one turn, so that a flood cannot hold up the cabinet


class Xsens:
    def __init__(self, site: XsensSite, now: Now) -> None:
        self.status = Status("xsens")
        self._site, self._now = site, now
        self._protocol, self._silence = XsensProtocol((site.robot_x, site.robot_y)), Patience(now)
        self._socket = socket.socket(type=socket.SOCK_DGRAM)
        self._socket.setblocking(False)
        try:
            self._sender = socket.inet_ntoa(socket.inet_aton(site.host))
            self._socket.bind((site.listen, site.port))
        except OSError as error:
            self._socket.close()
            raise UserError(
                f"cannot listen for Xsens ({error.strerror or error}); "
                "give xsens.host and xsens.listen as IP addresses, and a port that is free"
            ) from None

    def descriptors(self) -> list[int]:
        return []  # 180 datagrams a second are not worth waking for; each step takes what has come

    def poll(self, ready: Collection[int]) -> list[Event]:
        events: list[Event] = []
        with suppress(BlockingIOError):
            for _ in range(_MOST):
                datagram, (sender, _) = self._socket.recvfrom(8192)
                if sender == self._sender:
                    events += self._protocol.receive(datagram, self._now())
        if events:
            self._silence.reset()
            self.status.report("")
        elif self._silence.waited() > _SILENT_S:
            host, port = self._site.host, self._site.port
            silent = f"nothing comes from {host}; turn on MVN's network streamer, to port {port} here"
            self.status.report(self._protocol.trouble or silent)
        return events

    def close(self) -> None:
        self._socket.close()

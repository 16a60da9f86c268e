"""How commands on the Pi talk to the running service: JSON packets, over a socket in the state folder."""

import json
import os
import socket
from collections.abc import Callable, Collection, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any

from edge.errors import UserError

Message = dict[str, Any]
_NAME = "control"
_MOST_CLIENTS = 8
_MOST_BYTES = 4096


@contextmanager
def _address(folder: Path) -> Iterator[str]:
    """Through a descriptor, since a socket's own path may have only 108 bytes."""
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        yield f"/proc/self/fd/{descriptor}/{_NAME}"
    finally:
        os.close(descriptor)


class Control:
    def __init__(self, folder: Path, answer: Callable[[Message, ExitStack], Message]) -> None:
        """What `answer` puts on the stack is undone when that client goes, however it goes."""
        self._path, self._answer = folder / _NAME, answer
        self._clients: dict[socket.socket, ExitStack] = {}
        self._path.unlink(missing_ok=True)
        self._listener = socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET)
        with _address(folder) as address:
            self._listener.bind(address)
        self._path.chmod(0o600)
        self._listener.listen()
        self._listener.setblocking(False)

    def descriptors(self) -> list[int]:
        listening = [self._listener] if len(self._clients) < _MOST_CLIENTS else []
        return [link.fileno() for link in (*self._clients, *listening)]

    def poll(self, ready: Collection[int]) -> None:
        for link in [link for link in self._clients if link.fileno() in ready]:
            if not self._serve(link):
                self._clients.pop(link).close()
                link.close()
        if self._listener.fileno() in ready:
            with suppress(OSError):
                link, _ = self._listener.accept()
                link.setblocking(False)
                self._clients[link] = ExitStack()

    def close(self) -> None:
        for link in (*self._clients, self._listener):
            link.close()
        self._path.unlink(missing_ok=True)

    def _serve(self, link: socket.socket) -> bool:
        """Returns False when it has gone, or talks nonsense."""
        try:
            request = json.loads(link.recv(_MOST_BYTES))
        except (OSError, ValueError, RecursionError):
            return False
        if not isinstance(request, dict) or not all(
            isinstance(each, str | bool) for each in request.values()
        ):
            return False
        try:
            reply = self._answer(request, self._clients[link])
        except UserError as error:
            reply = {"error": str(error)}
        with suppress(OSError):  # its end shows at the next read
            link.send(json.dumps(reply).encode())
        return True


@contextmanager
def asked(folder: Path, **request: object) -> Iterator[Message | None]:
    """The service's answer, or None if none is running. What it lends is ours until the block ends."""
    with socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET) as link:
        link.settimeout(20)
        try:
            with _address(folder) as address:
                link.connect(address)
            link.send(json.dumps(request).encode())
            reply = json.loads(link.recv(1 << 16) or "null")
        except (FileNotFoundError, ConnectionError):
            reply = None
        except TimeoutError:
            raise UserError(
                "the service does not answer; restart it: sudo systemctl restart cotrust"
            ) from None
        if reply and "error" in reply:
            raise UserError(reply["error"])
        yield reply


def ask(folder: Path, **request: object) -> Message | None:
    with asked(folder, **request) as reply:
        return reply

"""The connection. Each message is a line of JSON, and some are followed by so many bytes."""

import json
import os
import shlex
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import IO, Any

from edge.errors import UserError

GREETING = b"cotrust remote 1\n"
_PIECE = 1 << 18
_LONGEST_LINE = 1 << 25


class CutError(UserError):
    def __init__(self) -> None:
        super().__init__("the connection was cut; run this again, and it goes on from there")


class Channel:
    def __init__(self, incoming: IO[bytes], outgoing: IO[bytes]) -> None:
        self._incoming, self._outgoing = incoming, outgoing

    def say(self, *payload: bytes, **message: object) -> None:
        self.write(json.dumps(message).encode() + b"\n", *payload)

    def write(self, *payload: bytes) -> None:
        try:
            self._outgoing.writelines(payload)
            self._outgoing.flush()
        except BrokenPipeError:
            raise CutError from None

    def hear(self) -> dict[str, Any]:
        if not (line := self._incoming.readline(_LONGEST_LINE)).endswith(b"\n"):
            raise CutError
        if "error" in (message := json.loads(line)):
            raise UserError(f"on the Pi: {message['error']}")
        return message

    def pieces(self, size: int) -> Iterator[bytes]:
        while size:
            if not (piece := self._incoming.read(min(size, _PIECE))):
                raise CutError
            size -= len(piece)
            yield piece


@contextmanager
def connected(host: str) -> Iterator[Channel]:
    ssh = shlex.split(os.environ.get("COTRUST_SSH", "ssh"))
    command = [*ssh, "-T", "-o", "ServerAliveInterval=10", "--", host, "cotrust", "remote"]
    process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
    assert process.stdin and process.stdout
    try:
        # A login script may have something to say first.
        if not any(line.endswith(GREETING) for line in process.stdout):
            causes = {
                255: f"ssh cannot reach {host}; make `ssh {host}` work first",
                127: f"{host} has no cotrust; run ./deploy.sh {host}",
            }
            raise UserError(
                causes.get(
                    process.wait(), f"cotrust on {host} does not answer; see above, or deploy this release"
                )
            )
        yield Channel(process.stdout, process.stdin)
    finally:
        with suppress(BrokenPipeError):
            process.stdin.close()
        process.stdout.close()
        process.wait()

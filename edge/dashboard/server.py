"""The web server, in a process of its own, so that no browser can hold up the service's loop.

Lines from the service go to the pages of their role; actions go back. To stay small, it imports none of ours.
"""

import asyncio
import io
import itertools
import json
import os
import re
import secrets
import socket
import ssl
import sys
from contextlib import suppress
from pathlib import Path
from typing import Any

import segno
from aiohttp import web

_PAGE = Path(__file__).parent / "page"
_TYPES = {".html": "text/html", ".js": "text/javascript", ".css": "text/css"}
PARTICIPANT_ACTIONS = ("consent", "answer", "rate", "pause", "resume", "no_face")
_MOST_PAGES = 16
_MOST_WAITING = 64  # messages for one page, 3 to 14 s; a page further behind is dropped, and reconnects
_MOST_BYTES = 16_384
_HEADERS = {
    "Cache-Control": "no-store",
    "Content-Security-Policy": "default-src 'self'; img-src 'self' data:; frame-ancestors 'self'",
    "Referrer-Policy": "same-origin",  # the token is in the path
    "X-Content-Type-Options": "nosniff",
}


class Server:
    def __init__(self, host: str, tokens: dict[str, str], links: dict[str, str]) -> None:
        """Each role has a token, and a link that holds it."""
        self._tokens, self._links = tokens, links
        machine = socket.gethostname().lower()
        self._names = {host, "localhost", machine, f"{machine}.local"}
        self._pages: dict[asyncio.Queue[bytes], tuple[str, web.Request]] = {}
        self._replies: dict[int, asyncio.Future[str]] = {}
        self._numbers = itertools.count()
        self._files = {
            path.name: (path.read_bytes(), _TYPES[path.suffix])
            for path in _PAGE.iterdir()
            if path.suffix in _TYPES
        }

    def hear(self, line: bytes) -> None:
        """A line from the service: who it is for, a space, and JSON."""
        to, _, message = line.rstrip().partition(b" ")
        if to == b"reply":
            number, error = json.loads(message)
            if (reply := self._replies.get(number)) and not reply.done():
                reply.set_result(error)
        for waiting, (role, request) in self._pages.items():
            if role.encode() == to:
                if not waiting.full():
                    waiting.put_nowait(message)
                elif request.transport:
                    request.transport.abort()

    async def handle(self, request: web.Request) -> web.StreamResponse:
        role, name = self._admit(request), request.match_info["path"].partition("/")[2]
        if "/" not in request.match_info["path"]:
            raise web.HTTPFound(f"/{self._tokens[role]}/", headers=_HEADERS)
        if request.method == "POST" and name == "act":
            return await self._act(request, role)
        if request.method == "GET":
            if name == "events":
                return await self._events(request, role)
            if role == "experimenter" and name in ("experimenter.svg", "participant.svg", "participant"):
                return self._share(request, name)
            if file := self._files.get(name or f"{role}.html"):
                return web.Response(body=file[0], content_type=file[1], charset="utf-8", headers=_HEADERS)
        raise web.HTTPNotFound(headers=_HEADERS)

    def _admit(self, request: web.Request) -> str:
        """The role of the request's token. A site that has pointed its own name at us gets nothing."""
        local = request.transport.get_extra_info("sockname")[0] if request.transport else ""
        host = request.headers.get("Host", "").lower()
        if re.sub(r":\d+$", "", host).strip("[]") not in {*self._names, local}:
            raise web.HTTPForbidden(text="Unknown host; set dashboard.name in the site file.")
        if request.headers.get("Origin", own := f"{request.scheme}://{host}").lower() != own:
            raise web.HTTPForbidden(text="Other origins are refused.")
        token = request.match_info["path"].partition("/")[0].encode(errors="replace")
        for role, wanted in self._tokens.items():
            if secrets.compare_digest(token, wanted.encode()):
                return role
        raise web.HTTPForbidden(text="This page needs its token; get the link with cotrust dashboard.")

    def _share(self, request: web.Request, name: str) -> web.Response:
        path = f"/{self._tokens[name.removesuffix('.svg')]}/"
        if not name.endswith(".svg"):
            raise web.HTTPFound(path, headers=_HEADERS)
        picture = io.BytesIO()
        # Through a tunnel or on the Pi itself, the name that reached us is of no use to a tablet.
        own = request.url.host in ("localhost", "127.0.0.1", "::1")
        link = self._links[name.removesuffix(".svg")] if own else f"{request.scheme}://{request.host}{path}"
        segno.make(link, error="m").save(picture, kind="svg", scale=6, light="white")
        return web.Response(body=picture.getvalue(), content_type="image/svg+xml", headers=_HEADERS)

    async def _act(self, request: web.Request, role: str) -> web.Response:
        try:
            given = await request.json()
            action = given["action"]
        except (ValueError, LookupError, TypeError, RecursionError):
            raise web.HTTPBadRequest(text="Send a JSON object with an action.") from None
        if not isinstance(action, str) or (role == "participant" and action not in PARTICIPANT_ACTIONS):
            raise web.HTTPForbidden(text="That is for the experimenter.")
        if len(self._replies) >= 4:
            raise web.HTTPTooManyRequests(text="Too many actions at once; try again.")
        number = next(self._numbers)
        self._replies[number] = reply = asyncio.get_running_loop().create_future()
        # Only what an action can use goes on, and all of it flat.
        answers = given["answers"] if isinstance(given.get("answers"), dict) else {}
        _say(number=number, action=action, given=_flat(given) | {"answers": _flat(answers)})
        try:
            error = await asyncio.wait_for(reply, 5)
        except TimeoutError:
            error = "The service does not answer; look at its log."
        finally:
            del self._replies[number]
        return web.Response(status=409 if error else 200, text=error, headers=_HEADERS)

    async def _events(self, request: web.Request, role: str) -> web.StreamResponse:
        if sum(each == role for each, _ in self._pages.values()) >= _MOST_PAGES:
            raise web.HTTPTooManyRequests(text="Too many pages are open; close one.")
        waiting: asyncio.Queue[bytes] = asyncio.Queue(_MOST_WAITING)
        self._pages[waiting] = role, request
        response = web.StreamResponse(headers=_HEADERS | {"Content-Type": "text/event-stream"})
        try:
            _say(pages=[each for each, _ in self._pages.values()], joined=role)
            with suppress(ConnectionError):
                await response.prepare(request)
                await response.write(b"retry: 500\n\n")
                while True:
                    await response.write(b"data: " + await waiting.get() + b"\n\n")
        finally:
            del self._pages[waiting]
            _say(pages=[each for each, _ in self._pages.values()])
        return response


def _flat(given: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in given.items() if isinstance(value, str | int)}


def _say(**message: object) -> None:
    print(json.dumps(message), flush=True)


async def serve() -> None:
    service = asyncio.StreamReader(limit=1 << 22)
    await asyncio.get_running_loop().connect_read_pipe(
        lambda: asyncio.StreamReaderProtocol(service), sys.stdin
    )
    job = json.loads(await service.readline())
    server, tls = Server(job["host"], job["tokens"], job["links"]), None
    if job["tls"]:
        tls = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
        try:
            tls.load_cert_chain(*job["tls"])
        except OSError as error:
            _say(trouble=f"its certificate does not load ({error}); give a PEM certificate and its key")
            return
    app = web.Application(client_max_size=_MOST_BYTES)
    app.router.add_route("*", "/{path:.*}", server.handle)
    runner = web.AppRunner(app, access_log=None, handler_cancellation=True)
    await runner.setup()
    await web.SockSite(runner, socket.socket(fileno=job["listener"]), ssl_context=tls).start()
    _say(pages=[])
    while line := await service.readline():
        server.hear(line)
    os._exit(0)  # the service has gone, and its next start wants the port


if __name__ == "__main__":
    os.nice(5)
    asyncio.run(serve())

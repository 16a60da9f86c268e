"""The web server, over real sockets on loopback, in front of the real service."""

import http.client
import json
import select
import signal
import socket
import ssl
import threading
from contextlib import closing, contextmanager

import pytest

from edge.dashboard.access import open_access
from edge.errors import UserError
from edge.site import DashboardSite
from firmware import wire
from tests.support import eventually


class Web:
    def __init__(self, service):
        self.service, self.access = service, service.dashboard.access

    def open(self, role, name="", body=None, **headers):
        if self.access.tls:
            trusting = ssl.create_default_context(cafile=self.access.tls[0])
            trusting.check_hostname = False
            link = http.client.HTTPSConnection("127.0.0.1", self.access.port, timeout=60, context=trusting)
        else:
            link = http.client.HTTPConnection("127.0.0.1", self.access.port, timeout=60)
        link.request(
            "POST" if body else "GET", f"/{self.access.tokens.get(role, role)}/{name}", body, headers
        )
        return link.getresponse()

    def act(self, role, action, **given):
        return self.open(
            role, "act", json.dumps({"action": action, "turn": self.service.desk.turn, **given})
        ).status

    def frames(self, role):
        with closing(self.open(role, "events")) as stream:
            yield from (json.loads(line[6:]) for line in stream if line.startswith(b"data: "))


@contextmanager
def serving(rig, **changes):
    """The loop runs in a thread, at some four times real time."""
    stop = threading.Event()
    with rig.service(**changes) as service:

        def loop():
            while not stop.wait(0.004):
                service.turn()

        (thread := threading.Thread(target=loop)).start()
        try:
            yield Web(service)
        finally:
            stop.set()
            thread.join()


def test_every_page_needs_its_token_host_and_origin(rig, caplog):
    with serving(rig) as web:
        assert web.access.link("experimenter").startswith("http://127.0.0.1:")
        assert b"<title>cotrust" in web.open("experimenter").read()
        for name in ("", "events", "style.css", "experimenter.svg"):
            assert [web.open(token, name).status for token in ("", "wrong", "%ff")] == [403] * 3
        own = f"http://127.0.0.1:{web.access.port}"
        for headers in (
            {"Host": "elsewhere.example"},
            {"Origin": "http://elsewhere.example"},
            {"Origin": "null"},
        ):
            assert web.open("experimenter", "act", '{"action": "pause"}', **headers).status == 403
        assert not web.service.desk.paused
        assert web.open("experimenter", "act", '{"action": "pause"}', Origin=own).status == 200
        assert web.open("experimenter", "../../session.json").status == 404
    assert not any(token in caplog.text for token in web.access.tokens.values())


def test_the_participant_cannot_fetch_the_estimate_or_run_the_study(rig):
    with serving(rig) as web:
        assert web.act("participant", "open", operator="P01") == 403
        assert (web.act("experimenter", "open", operator="P01"), web.act("participant", "consent")) == (
            200,
            200,
        )
        assert next(frame for frame in web.frames("experimenter") if frame["trust"]["level7"])["traces"][
            "ecg"
        ]
        view = next(web.frames("participant"))
        assert view.keys() == {
            "turn",
            "paused",
            "stage",
            "shift",
            "text",
            "task",
            "tasks",
            "step",
            "steps",
            "questions",
            "left",
            "face",
            "feeds",
            "target",
        }
        assert [web.open("participant", name).status for name in ("experimenter.svg", "participant")] == [
            404
        ] * 2
        assert [web.act("participant", action) for action in ("next", "undo", "withdraw", "pause")] == [
            403
        ] * 3 + [200]


@pytest.mark.parametrize(
    ("body", "status"),
    [
        ("{", 400),
        ("[1]", 400),
        ("[" * 5000, 400),
        ("x" * 20_000, 413),
        ('{"action": "dance"}', 409),
        ('{"action": "open", "turn": TURN, "operator": ["a"]}', 409),
        ('{"action": "open", "turn": TURN, "operator": "\\ud800"}', 409),
    ],
    ids=range(7),
)
def test_a_bad_action_is_refused_and_changes_nothing(rig, body, status):
    with serving(rig) as web:
        assert (
            web.open("experimenter", "act", body.replace("TURN", str(web.service.desk.turn))).status == status
        )
        assert web.service.desk.session is None
        assert web.act("experimenter", "open", operator="P01") == 200


def test_a_lead_that_is_off_is_named_and_a_pause_shows_no_signal(rig):
    rig.flags = wire.LEAD_P_OFF
    with serving(rig) as web:
        health = next(frame for frame in web.frames("experimenter") if frame["health"]["gsr"][0])["health"]
        assert health["ecg"] == [False, "left lead off: press the electrode on, or change it"]
        web.act("participant", "pause")
        frames = web.frames("experimenter")
        paused = [next(frames) for _ in range(4)][-1]
        assert (paused["traces"], paused["trust"]["state"], paused["health"]["gsr"][1]) == (
            {},
            "unknown",
            "paused",
        )


def test_neither_a_stuck_browser_nor_a_stuck_server_holds_up_the_cabinet(rig):
    with rig.service() as service, socket.socket() as browser:
        browser.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 1024)
        browser.connect(("127.0.0.1", (access := service.dashboard.access).port))
        browser.sendall(
            f"GET /{access.tokens['experimenter']}/events HTTP/1.1\r\nHost: localhost\r\n\r\n".encode()
        )
        select.select([browser], [], [], 60)
        eventually(lambda: rig.run(service, 0.05) is None or service.dashboard.pages)
        service.dashboard.child.process.send_signal(signal.SIGSTOP)
        assert len(rig.run(service, 32.4)) in (299, 300, 301)
        assert service.dashboard.child.behind
        assert rig.registers(service)[1] == 2


def test_a_server_that_dies_comes_back_at_the_same_link(rig):
    with serving(rig) as web:
        assert web.open("experimenter").status == 200
        dead = web.service.dashboard.child.process
        dead.kill()
        eventually(lambda: web.service.dashboard.child.process not in (None, dead))
        assert web.open("experimenter").status == 200
    with serving(rig) as again:
        assert again.access.link("participant") == web.access.link("participant")


def test_tls_with_a_certificate_of_its_own(rig):
    with serving(rig, dashboard=DashboardSite(port=0, tls=True)) as web:
        assert web.access.link("participant").startswith("https://")
        assert web.open("experimenter", "participant.svg").read().startswith(b"<?xml")


def test_beyond_loopback_it_is_always_tls(tmp_path, monkeypatch):
    loopback = socket.create_server
    monkeypatch.setattr(socket, "create_server", lambda *_, **__: loopback(("127.0.0.1", 0)))
    access, listener = open_access(DashboardSite(listen="0.0.0.0", name="Pi.Lab"), tmp_path)
    listener.close()
    assert access.link("experimenter").startswith("https://pi.lab:")


def test_a_port_in_use_is_named(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as taken, pytest.raises(UserError, match=r"dashboard\.port"):
        open_access(DashboardSite(port=taken.getsockname()[1]), tmp_path)

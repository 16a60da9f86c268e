"""Runs sessions for the service: takes the pages' actions, and turns them into events and recordings."""

import time
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from edge import events as ev
from edge import state
from edge.disk import Disk
from edge.errors import UserError
from edge.formats.mcap_reader import SUFFIX
from edge.formats.recording import About
from edge.link import Now
from edge.site import Site
from edge.study import session as sessions
from edge.study.flow import Key
from edge.study.recorder import BYTES_A_MINUTE, RESERVE, Recorder, delete_older, free_bytes
from edge.study.session import Session
from edge.tower.risk import COLLAPSED
from edge.trust.estimate import NO_CAMERA, Estimate
from edge.windows import STEP_S

_SAVE_S = 5.0
_TIDY_S = 3600.0
# The wall clock can jump, so a restart is taken to last no longer than this.
_LONGEST_BREAK_S = 3600.0
NEEDED_MINUTES = 120
# Those that are no answer to one stage, and so cannot be out of date.
_ANY_TIME = ("pause", "resume", "pilot", "record")


class Desk:
    def __init__(
        self,
        site: Site,
        disk: Disk,
        now: Now,
        feed: Callable[[ev.Event], None],
        restart: Callable[[], tuple[ev.Settings, list[ev.Stream]]],
        about: About,
    ) -> None:
        """`restart` starts a fresh pipeline, and gives its settings and the devices' current streams."""
        self._site, self._disk, self._now, self._feed, self._restart, self._about = (
            site,
            disk,
            now,
            feed,
            restart,
            about,
        )
        self.paused, self.session = sessions.load(site.state / state.SESSION)
        self.recorder: Recorder | None = None
        self.free = free_bytes(site.recordings)
        # Changes with each stage, so that a second tap is not taken for the next stage's.
        self.turn = round(time.time())
        self._shift = 0.0  # from the service's clock to the session's
        self._told: dict[Key, ev.Rating] = {}
        self._latest = Estimate(0.0, 0, False)
        self._saved = self._tidied = -float("inf")

    def start(self) -> None:
        """Take up what was going on before a restart."""
        if self.session and self.session.consented:
            away = min(max(time.time() - self.session.saved, _SAVE_S + 1), _LONGEST_BREAK_S)
            self._shift = self.session.clock + away - self._now()
            self._record()
            self._save()
        else:
            self._feed(ev.Pause(self._now(), self.paused))

    def close(self) -> None:
        if self.recorder:
            self.recorder.close()
        self._save()

    @property
    def free_minutes(self) -> int:
        return max(0, self.free - RESERVE) // BYTES_A_MINUTE

    @property
    def missing(self) -> list[str]:
        """What is in the site file and not working, and the disk if it is too full for a session."""
        latest = self._latest
        working = {"camera": latest.blocks != NO_CAMERA, "disk": self.free_minutes >= NEEDED_MINUTES}
        return [
            name for name in (*self._site.inputs, "disk") if not working.get(name, name in latest.sensors)
        ]

    def observe(self, estimates: list[Estimate]) -> None:
        """Take the estimates of a tick that has just been fed."""
        now, before, latest = self._now(), self._latest, estimates[-1]
        self._latest = latest
        if (session := self.session) and self.recorder:
            for estimate in estimates:
                self.recorder.add(ev.Sent(now, estimate.to_json()))
                if estimate.level3 and estimate.phase in ("task", "post") and not self.recorder.trouble:
                    session.usable_s += STEP_S
            self.recorder.flush(now)
            session.elapsed += STEP_S * len(estimates) * (not self.paused)
            here, duration = session.flow.here, session.flow.duration
            # Only a change counts, or an undo would be undone at once by the block that is still there.
            seen = here.stage == "step" and before.phase == "task" and before.blocks != NO_CAMERA
            if seen and latest.risk == COLLAPSED != before.risk:
                self._do("collapsed", {})
            elif (seen and latest.blocks > before.blocks and latest.blocks >= here.step) or (
                duration and session.elapsed >= duration
            ):
                self._do("next", {})
        if now - self._saved >= _SAVE_S:
            self._save()
            self._disk.submit(self._measure_disk)
        if self._site.recording.keep_days and now - self._tidied >= _TIDY_S:
            self._tidied = now
            spare = session.name if session else ""
            self._disk.submit(
                partial(delete_older, self._site.recordings, self._site.recording.keep_days, spare)
            )

    def act(self, action: str, given: dict[str, Any]) -> None:
        """Raises UserError, and changes nothing, if it cannot be done now."""
        if action not in _ANY_TIME and given.get("turn") != self.turn:
            raise UserError("The session had moved on; look at the page again.")
        if (
            action == "next"
            and self.session
            and self.session.flow.here.stage == "check"
            and self.missing
            and not given.get("anyway")
        ):
            raise UserError(f"Not ready: {', '.join(self.missing)}; put that right, or go on without.")
        self._do(action, given)

    def _do(self, action: str, given: dict[str, Any]) -> None:
        session = self.session
        if action in ("pause", "resume"):
            self.paused = action == "pause"
            self._feed(ev.Pause(self._now(), self.paused))
        elif not session:
            if action != "open":
                raise UserError("No session is open; open one first.")
            self.session = Session.open(given.get("operator"), given.get("pilot") is True, self._site.study)
        elif action in ("close", "abort", "withdraw"):
            self._end(session, action)
        elif action == "pilot":
            session.pilot = given.get("pilot") is True
            self._feed(ev.Milestone(self._now(), "pilot", "yes" if session.pilot else "no"))
        elif not session.consented:
            if action != "consent":
                raise UserError("The participant has not agreed yet; ask them first.")
            session.consented, self._shift = True, -self._now()
            self._record()
            self._feed(ev.Milestone(self._now(), "consent", session.flow.plan.consent))
        elif action == "record":
            if self.recorder and self.recorder.trouble:
                self._record()
        else:
            self._move(session, action, given)
        self.turn += action not in _ANY_TIME
        self._save()

    def _move(self, session: Session, action: str, given: dict[str, Any]) -> None:
        flow, t = session.flow, round(self._now() + self._shift, 6)
        if action == ("answer" if flow.questions else "next"):
            flow.advance(t, given.get("answers"))
        elif action == "collapsed" and flow.here.stage == "step":
            flow.advance(t, collapsed=True)
        elif action in ("end_task", "repeat_task"):
            getattr(flow, action)(t)
        elif action in ("undo", "redo"):
            getattr(flow, action)()
        else:
            raise UserError("That cannot be done at this stage; look at the page again.")
        session.elapsed = 0.0
        # A step's rating is dated to the same instant as the phase that ends the step.
        now = t - self._shift
        self._feed(ev.Milestone(now, action))
        self._tell(session, now)

    def _tell(self, session: Session, now: float) -> None:
        """Feed the phase, and whatever has changed among the ratings."""
        ratings = session.flow.ratings()
        for key in self._told.keys() - ratings.keys():
            self._feed(ev.Retraction(now, *key))
        for key, rating in ratings.items():
            if self._told.get(key) != rating:
                self._feed(replace(rating, t=rating.t - self._shift))
        self._told = ratings
        self._feed(session.flow.phase(now))

    def _record(self) -> None:
        """Begin the session's next part, with a fresh pipeline and all that it needs to know."""
        session = self.session
        assert session
        if self.recorder:
            self.recorder.close()
        session.parts += 1
        while self._part_path(session).exists():  # the count was not saved before a power cut
            session.parts += 1
        settings, streams = self._restart()
        about = replace(
            self._about,
            operator=session.operator,
            pilot=session.pilot,
            started=time.time(),
            session=session.name,
            part=session.parts,
            shift=self._shift,
        )
        self.recorder = Recorder(self._disk, self._part_path(session), about, settings)
        for stream in streams:
            self._feed(stream)
        self._feed(ev.Pause(settings.t, self.paused))
        self._told = {}
        self._tell(session, settings.t)

    def _end(self, session: Session, action: str) -> None:
        if self.recorder and self.recorder.trouble and action != "withdraw":
            self._record()  # for the ratings that were given since it stopped
        if self.recorder:
            finished = session.flow.here.stage == "done"
            self._feed(ev.Milestone(self._now(), "close" if finished else "abort"))
            self._feed(ev.Phase(self._now(), "none"))
            self.recorder.close()
        self.session = self.recorder = None
        if action == "withdraw":
            self._disk.submit(partial(_delete_session, self._site.recordings, session.name))

    def _part_path(self, session: Session) -> Path:
        return self._site.recordings / f"{session.name}-{session.parts}{SUFFIX}"

    def _save(self) -> None:
        self._saved = now = self._now()
        if self.session and self.session.consented:
            self.session.clock, self.session.saved = now + self._shift, time.time()
        if self.recorder:
            self.recorder.flush(now, at_once=True)  # first, so that the state never knows more than it
        self._disk.keep(self._site.state / state.SESSION, sessions.dump(self.paused, self.session))

    def _measure_disk(self) -> None:
        self.free = free_bytes(self._site.recordings)


def _delete_session(folder: Path, name: str) -> None:
    for path in folder.glob(f"*{name}-*{SUFFIX}"):
        path.unlink()

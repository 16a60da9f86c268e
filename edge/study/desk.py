"""Runs sessions for the service: takes the pages' actions, and turns them into events and recordings."""

import time
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from edge import events as ev
from edge import protocol, state
from edge.disk import Disk
from edge.errors import UserError
from edge.events import Floats
from edge.formats.profile import Profile
from edge.formats.recording import About
from edge.link import Now
from edge.names import person_key
from edge.site import Site
from edge.study import progress
from edge.study import session as sessions
from edge.study.clock import SAVE_S, SessionClock
from edge.study.corrections import correction
from edge.study.flow import Key
from edge.study.recorder import Recorder
from edge.study.session import Session
from edge.study.store import Store
from edge.trust.estimate import NO_CAMERA, Estimate

NEEDED_MINUTES = 120
OFF_BODY_S = 300.0
# Those that are no answer to one stage, and so cannot be out of date.
_ANY_TIME = ("pause", "resume", "pilot", "record", "correct", "no_face")

# Starts a fresh pipeline. Gives its settings, the devices' current streams, and what will make its estimates.
Restart = Callable[[tuple[str, ...]], tuple[ev.Settings, list[ev.Stream | ev.Delay], About]]


class Desk:
    def __init__(
        self, site: Site, disk: Disk, now: Now, feed: Callable[[ev.Event], None], restart: Restart
    ) -> None:
        self._site, self._disk, self._now, self._feed, self._restart = site, disk, now, feed, restart
        self.paused, self.session = sessions.load(site.state / state.SESSION)
        self.recorder: Recorder | None = None
        self.profile: Profile | None = None  # the one in use
        self.store = Store(site, disk)
        # Changes with each stage, so that a second tap is not taken for the next stage's.
        self.turn = round(time.time())
        self._clock = SessionClock(now)
        self._told: dict[Key, ev.Rating] = {}
        self._latest = Estimate(0.0, 0, False)
        self._stepped_back = False
        self._saved = -float("inf")

    def start(self) -> None:
        """Take up what was going on before a restart."""
        if (session := self.session) and session.consented:
            away = self._clock.resume(session)
            session.off_body_s += OFF_BODY_S if away is None else away  # by now anyone may wear the sensors
            if session.flow.shift and session.off_body_s >= OFF_BODY_S:
                session.baseline = {}
        self.renew()
        self._sign_off_if_gone()
        self._save()

    def renew(self) -> None:
        """Start a fresh pipeline, and tell it all it needs to know. In a session that begins a part."""
        if self.recorder:
            self.recorder.close()
        settings, streams, about = self._restart(self.inputs)
        self.recorder = self.profile = None
        if session := self.session if self.session and self.session.consented else None:
            session.parts, path = self.store.next_part(session.name, session.parts)
            about = replace(about, operator=session.operator, pilot=session.pilot, session=session.name)
            about = replace(about, started=time.time(), part=session.parts, shift=self._clock.offset)
            self.recorder = Recorder(self._disk, path, about, settings)
        for stream in streams:
            self._feed(stream)
        self._feed(ev.Pause(settings.t, self.paused))
        if session:
            self._feed(ev.Baseline(settings.t, session.baseline))
            self.profile = self.store.profile_for(session.operator, about.bundle)
            if self.profile and session.flow.shift:
                self._feed(ev.Head(settings.t, self.profile.head, self.profile.calibrated))
            self._told = {}
            self._tell(session, settings.t)

    def close(self) -> None:
        if self.recorder:
            self.recorder.close()
        self._save()

    @property
    def phase(self) -> str:
        return self.session.flow.phase(0.0).phase if self.session and self.session.consented else "none"

    @property
    def face(self) -> tuple[bool, bool]:
        """Whether the face may be used, and crops of it kept. Each takes the site's word and the person's."""
        session = self.session
        used = bool(session and session.face and "face" in self._site.inputs)
        return used, bool(
            used and session and session.face_crops and session.flow.plan.face_crops and self.recorder
        )

    @property
    def inputs(self) -> tuple[str, ...]:
        return tuple(name for name in self._site.inputs if name != "face" or self.face[0])

    @property
    def asks(self) -> list[str]:
        """What the consent form offers besides, each unticked."""
        crops = self.session and self.session.flow.plan.face_crops and not self.session.flow.shift
        if "face" not in self._site.inputs:
            return []
        return ["face", "face_crops"] if crops else ["face"]

    @property
    def missing(self) -> list[str]:
        """What is in the site file and not working, and the disk if it is too full for a session."""
        latest = self._latest
        working = {"camera": latest.blocks != NO_CAMERA, "disk": self.store.free_minutes >= NEEDED_MINUTES}
        return [name for name in (*self.inputs, "disk") if not working.get(name, name in latest.sensors)]

    def observe(self, estimates: list[Estimate], baseline: Floats | None) -> None:
        """Take the estimates of a tick that has just been fed, and the pipeline's baseline."""
        now, before, latest = self._now(), self._latest, estimates[-1]
        self._latest = latest
        if (session := self.session) and self.recorder:
            for estimate in estimates:
                self.recorder.add(ev.Sent(now, estimate.to_json()))
            self.recorder.flush(now)
            progress.tally(session, estimates, self.paused, not self.recorder.trouble, bool(self._site.board))
            progress.keep_baseline(session, baseline)
            action = progress.due_action(session, before, latest, self._stepped_back)
            if action == "collapsed" and session.flow.here.stage == "trust":
                session.flow.collapse_now()  # the questionnaire goes on
            elif action:
                self._do(action, {})
            self._sign_off_if_gone()
        if now - self._saved >= SAVE_S:
            self._save()
            self.store.refresh(now, self.session.name if self.session else "")

    def _sign_off_if_gone(self) -> None:
        """So that whoever puts the sensors on next inherits no baseline and no profile."""
        if self.session and self.session.flow.shift and self.session.off_body_s >= OFF_BODY_S:
            self._end(self.session, "close")
            self.turn += 1
            self._save()

    def forget(self, operator: str) -> None:
        """End this person's session, if it is the open one, and delete what it has recorded."""
        if self.session and person_key(self.session.operator) == person_key(operator):
            self._do("withdraw", {})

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
        elif action == "correct":
            self._feed(correction(self._now(), given))
        elif not session:
            if action != "open":
                raise UserError("No session is open; open one first.")
            pilot, shift = given.get("pilot") is True, given.get("shift") is True
            self.session = Session.open(given.get("operator"), pilot, self._site.study, shift)
        elif action in ("close", "abort", "withdraw"):
            if self.recorder and self.recorder.losing_answers and action != "withdraw":
                if self.recorder.trouble:
                    self.renew()  # a new part restates them
                    self._save()
                raise UserError("Some answers are not on disk yet; free some space, and press again.")
            self._end(session, action)
        elif action == "pilot":
            session.pilot = given.get("pilot") is True
            self._feed(ev.Milestone(self._now(), "pilot", "yes" if session.pilot else "no"))
        elif not session.consented:
            if action != "consent":
                raise UserError("The participant has not agreed yet; ask them first.")
            self._begin(session, given)
        elif action == "no_face":
            if session.face:
                self._feed(ev.Milestone(self._now(), action))
                session.face = session.face_crops = False
                session.baseline = {k: v for k, v in session.baseline.items() if not k.startswith("face_")}
                self.renew()
        elif action == "record":
            if self.recorder and self.recorder.trouble:
                self.renew()
        else:
            self._move(session, action, given)
        self.turn += action not in _ANY_TIME
        self._save()

    def _begin(self, session: Session, given: dict[str, Any]) -> None:
        agreed = [name for name in self.asks if given.get(name) is True]
        session.consented, session.face, session.face_crops = True, "face" in agreed, len(agreed) == 2
        self._clock.begin()
        self.renew()
        texts = [session.flow.plan.consent_text, *(protocol.ASKS[name] for name in agreed)]
        self._feed(ev.Milestone(self._now(), "consent", "\n".join(texts)))

    def _move(self, session: Session, action: str, given: dict[str, Any]) -> None:
        flow, t = session.flow, self._clock.now()
        if action == ("answer" if flow.questions else "next"):
            flow.advance(t, given.get("answers"))
        elif action == "rate" and flow.here.stage == "working":
            flow.advance(t)
        elif action == "collapsed" and flow.here.stage == "step":
            flow.advance(t, collapsed=True)
        elif action == "end_task":
            flow.end_task(t)
        elif action == "repeat_task":
            flow.repeat_task(t)
        elif action == "undo":
            flow.undo()
        elif action == "redo":
            flow.redo()
        else:
            raise UserError("That cannot be done at this stage; look at the page again.")
        session.elapsed, self._stepped_back = 0.0, action == "undo"
        # A step's rating is dated to the same instant as the phase that ends the step.
        now = t - self._clock.offset
        self._feed(ev.Milestone(now, action))
        if flow.here.stage == "rest":
            session.baseline = {}
            self._feed(ev.Baseline(now, {}))
        self._tell(session, now)

    def _tell(self, session: Session, now: float) -> None:
        """Feed the phase, and whatever has changed among the ratings."""
        ratings = session.flow.ratings()
        for key in self._told.keys() - ratings.keys():
            self._feed(ev.Retraction(now, *key))
        for key, rating in ratings.items():
            if self._told.get(key) != rating:
                self._feed(replace(rating, t=rating.t - self._clock.offset))
        self._told = ratings
        self._feed(session.flow.phase(now))

    def _end(self, session: Session, action: str) -> None:
        finished = session.flow.shift or session.flow.here.stage == "done"
        self._feed(ev.Milestone(self._now(), "close" if finished else "abort"))
        self._feed(ev.Phase(self._now(), "none"))
        self.session = None
        self.renew()  # with nothing of this person's in it
        if action == "withdraw":
            self.store.delete(session.name)

    def _save(self) -> None:
        self._saved = now = self._now()
        if self.session and self.session.consented:
            self._clock.stamp(self.session)
        if self.recorder:
            self.recorder.flush(now, at_once=True)  # first, so that the state never knows more than it
        self._disk.keep(self._site.state / state.SESSION, sessions.dump(self.paused, self.session))

"""One operator's session, and the file that carries it through a restart."""

import json
import random
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import orjson

from edge.errors import UserError
from edge.formats.paths import new_session
from edge.link import log
from edge.site import StudySite
from edge.study.flow import Flow, Place

_LONGEST_NAME = 64


@dataclass
class Session:
    operator: str
    pilot: bool
    flow: Flow
    name: str  # of its files; it says nothing about the operator
    consented: bool = False
    face: bool = False  # they have also agreed to that, and to crops of it
    face_crops: bool = False
    parts: int = 0
    clock: float = 0.0  # the session's time when this was saved
    saved: float = 0.0  # and the wall clock's
    elapsed: float = 0.0  # in this stage, pauses aside
    usable_s: float = 0.0
    baseline: dict[str, float] = field(default_factory=dict)
    off_body_s: float = 0.0
    boot: str = ""  # of the machine, when this was saved
    uptime: float = 0.0  # which, unlike the wall clock, never jumps

    @classmethod
    def open(cls, operator: object, pilot: bool, plan: StudySite, shift: bool = False) -> "Session":
        if (
            not isinstance(operator, str)
            or not 0 < len(operator := operator.strip()) <= _LONGEST_NAME
            or not operator.isprintable()
        ):
            raise UserError(
                f"The operator needs a code; give one of up to {_LONGEST_NAME} characters, not a name."
            )
        if plan.shuffle:
            plan = replace(plan, tasks=tuple(random.SystemRandom().sample(plan.tasks, len(plan.tasks))))
        return cls(operator, pilot, Flow(plan, shift=shift), new_session())


def dump(paused: bool, session: Session | None) -> bytes:
    return orjson.dumps({"paused": paused, "session": session})


def load(path: Path) -> tuple[bool, Session | None]:
    """Whether the operator has paused, and the open session."""
    try:
        saved = json.loads(path.read_bytes())
        if not (session := saved["session"]):
            return bool(saved["paused"]), None
        flow = session["flow"]
        plan: dict[str, Any] = {
            key: tuple(map(tuple, value)) if isinstance(value, list) else value
            for key, value in flow["plan"].items()
        }
        done, undone = ([Place(**place) for place in flow[side]] for side in ("done", "undone"))
        return bool(saved["paused"]), Session(
            **session | {"flow": Flow(StudySite(**plan), done, undone, flow["shift"])}
        )
    except FileNotFoundError:
        return False, None
    except (ValueError, KeyError, TypeError, AttributeError):
        # It may have held a pause, so that is the only safe guess.
        log.warning("%s is damaged; starting paused, with no session. Its recording is whole", path)
        return True, None

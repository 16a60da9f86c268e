"""What each step's estimates mean for a session: its tallies, and when it moves on by itself."""

from edge.events import Floats
from edge.signals.features import NAMES
from edge.study.session import Session
from edge.tower.risk import COLLAPSED
from edge.trust.estimate import NO_CAMERA, Estimate
from edge.windows import STEP_S


def tally(session: Session, estimates: list[Estimate], paused: bool, recording: bool, board: bool) -> None:
    seconds, sensors = STEP_S * len(estimates), set(estimates[-1].sensors)
    if recording:
        session.usable_s += STEP_S * sum(
            bool(each.level3) and each.phase in ("task", "post") for each in estimates
        )
    if not paused:
        session.elapsed += seconds
    # An EMG sensor on a table still gives a signal, so where there are others they decide.
    worn = sensors & {"ecg", "gsr"} if board else sensors
    session.off_body_s = 0.0 if worn else session.off_body_s + seconds


def keep_baseline(session: Session, baseline: Floats | None) -> None:
    """So that it lives through a restart."""
    if baseline is not None and not session.baseline and session.flow.here.stage != "rest":
        named = zip(NAMES, baseline.tolist(), strict=True)
        session.baseline = {name: value for name, value in named if value == value}


def due_action(session: Session, before: Estimate, latest: Estimate, stepped_back: bool) -> str:
    """`collapsed` or `next`, if the camera or the countdown calls for one."""
    flow, here = session.flow, session.flow.here
    seen = not flow.shift and before.blocks != NO_CAMERA and before.phase in ("task", "questionnaire")
    if seen and latest.risk == COLLAPSED != before.risk and here.stage in ("step", "trust"):
        return "collapsed"
    # A block that landed during the last questionnaire counts, unless the experimenter has gone back.
    early = latest.blocks == here.step and not stepped_back
    placed = seen and here.stage == "step" and (early or before.blocks < latest.blocks >= here.step)
    return "next" if placed or (flow.duration and session.elapsed >= flow.duration) else ""

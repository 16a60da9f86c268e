"""What each page is told. The participant's view is built from the session alone."""

from math import ceil
from typing import Any

from edge.link import FILLING, PAUSED
from edge.protocol import ASKS
from edge.signals.track import kind_of
from edge.sources.sensors import Sensors
from edge.study.desk import NEEDED_MINUTES, Desk
from edge.tower.tracker import Tower
from edge.trust.estimate import Estimate
from edge.trust.fitting import LEAST_RATINGS

_SOURCES = {"ecg": "board", "gsr": "board", "emg": "trigno", "camera": "camera", "face": "person"}
_FAULTS = {
    "clipped": "clipped: the signal is too large; reseat the electrodes",
    "settling": "settling: keep still for a moment",
    "motion": "motion: keep still, and tape the cables down",
    "mains": "mains hum: check the reference electrode, and move away from power cables",
    "noise": "only noise: check that the electrodes are on the skin",
    "flat": "flat: the electrodes may be dry, or off",
}


def gate_advice(faults: dict[str, str]) -> dict[str, str]:
    return {kind_of(channel): _FAULTS[fault] for channel, fault in faults.items()}


def participant(desk: Desk) -> dict[str, Any]:
    view: dict[str, Any] = {"turn": desk.turn, "paused": desk.paused, "face": desk.face[0], "stage": "none"}
    if not (session := desk.session):
        return view
    flow, here = session.flow, session.flow.here
    if not session.consented:
        return view | {
            "stage": "consent",
            "text": flow.plan.consent_text,
            "asks": {name: ASKS[name] for name in desk.asks},
        }
    task = flow.plan.tasks[here.task - 1][0] if here.task and not flow.shift else ""
    limit = flow.plan.step_s if here.stage == "step" else flow.duration
    return view | {
        "stage": here.stage,
        "shift": flow.shift,
        "text": flow.plan.tasks[here.task - 1][1] if here.task and not flow.shift else "",
        "task": here.task,
        "tasks": len(flow.plan.tasks),
        "step": here.step,
        "steps": flow.plan.blocks,
        "questions": flow.questions,
        "left": limit and max(0, ceil(limit - session.elapsed)),
        "feeds": flow.plan.view(task) if here.stage in ("ready", "step") and not desk.paused else "hidden",
        "target": flow.plan.target(task),
    }


def study(desk: Desk) -> dict[str, Any]:
    """The experimenter's view of the session."""
    view = participant(desk) | {
        "missing": desk.missing,
        "known": sorted({each.operator for each in desk.store.profiles.values()}),
    }
    if session := desk.session:
        view |= {
            "operator": session.operator,
            "pilot": session.pilot,
            "shift": session.flow.shift,
            "baseline": bool(session.baseline),
            "profile": desk.profile and ("calibrated" if desk.profile.calibrated else "provisional"),
            "least_ratings": LEAST_RATINGS,
            "order": [name for name, _ in session.flow.plan.tasks],
            "attempt": session.flow.here.attempt,
            "can_undo": len(session.flow.done) > 1,
            "can_redo": bool(session.flow.undone),
            "usable_minutes": round(session.usable_s / 60, 1),
            "recording": bool(desk.recorder and not desk.recorder.trouble),
            "trouble": desk.recorder.trouble if desk.recorder else "",
        }
    return view


def health(desk: Desk, inputs: tuple[str, ...], advice: dict[str, str], sensors: Sensors) -> dict[str, Any]:
    """For each input, the battery and the disk: whether it is good, and what to say of it."""
    missing, said = desk.missing, {}
    for name in inputs:
        source = sensors.by_name[_SOURCES.get(name) or ("xsens" if "xsens" in sensors.by_name else "person")]
        trouble = source.status.trouble or (sensors.person.advice.get(name) if sensors.person else "")
        if name not in desk.inputs:
            said[name] = True, "off, unless the operator agrees to it"
        elif desk.paused and name != "camera":
            said[name] = False, PAUSED
        elif problem := trouble or advice.get(name):
            said[name] = False, problem
        elif name not in missing:
            said[name] = True, (name == "camera" and sensors.camera and sensors.camera.notice) or "good"
        elif name in advice or name in ("face", "motion"):
            said[name] = False, FILLING
        else:
            said[name] = False, "no signal: check the cable"
    for camera in sensors.cameras[1:]:
        said[camera.name] = not camera.status.trouble, camera.status.trouble or "good"
    if battery := sensors.battery:
        charge = f"{battery.charge.percent:.0f}%, {battery.charge.volts:.2f} V" if battery.charge else ""
        cure = ": charge it, with nobody wearing the sensors" * battery.low
        said["battery"] = bool(charge) and not cure, charge + cure or battery.status.trouble or "not read yet"
    minutes = desk.store.free_minutes
    room = (
        f"room for {minutes // 60} hours"
        if minutes >= NEEDED_MINUTES
        else f"only {minutes} minutes left: free some space"
    )
    return said | {"disk": ("disk" not in missing, room)}


def trust(estimate: Estimate) -> dict[str, Any]:
    names = ("state", "level3", "level7", "confidence", "speed", "fit", "risk", "blocks", "simulated")
    return {name: getattr(estimate, name) for name in names}


def tower(tower: Tower) -> dict[str, Any]:
    blocks = [
        {"box": block.face, "layer": block.layer, "skew": round(block.skew, 1)} for block in tower.shown
    ]
    placements = [
        {
            "number": each.number,
            "layer": each.layer,
            "offset": round(each.offset_mm, 1),
            "collapsed": each.collapsed,
        }
        for each in tower.placements[-100:]
    ]
    return {
        "blocks": blocks,
        "placements": placements,
        "risk": [round(value, 1) for value in tower.risk.vector],
    }

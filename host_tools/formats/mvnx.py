"""Xsens MVNX files, a frame at a time."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path
from xml.etree.ElementTree import ParseError, iterparse

import numpy as np

from edge.errors import UserError
from edge.events import Pose
from edge.formats.recording import About, Recording
from edge.sources.xsens_protocol import EVERY_S, SEGMENTS, pose_of

SUFFIX = ".mvnx"
_RATES = ("velocity", "angularVelocity", "acceleration", "angularAcceleration")
_SCHEMA = "{*}"


def read(path: Path, robot: tuple[float, float] | None) -> Recording:
    poses = partial(_poses, path, robot or (1.0, 0.0))
    if not (first := next(poses(), None)):
        raise UserError(f"{path} has no frame of motion; export it again from MVN, with positions")
    notes = (
        []
        if robot
        else ["the robot is taken to stand 1 m ahead of MVN's origin; --robot X Y says where it is"]
    )
    if not first.magnitudes:
        notes.append("it lacks velocities or accelerations, which the published model needs")
    return Recording(
        path,
        [],
        {},
        start=first.t,
        about=About(path.name.partition(".")[0]),
        notes=notes,
        streams={"motion": poses},
    )


def _poses(path: Path, robot: tuple[float, float]) -> Iterator[Pose]:
    kept, frames, rate, count = -np.inf, None, 60.0, 0
    try:
        with path.open("rb") as file:
            for edge, element in iterparse(file, ("start", "end")):
                name = element.tag.rpartition("}")[2]
                if edge == "start":
                    frames = element if name == "frames" else frames
                    rate = float(element.get("frameRate", rate)) if name == "subject" else rate
                elif name == "frame" and frames is not None:
                    if element.get("type") == "normal":  # the calibration's poses come first
                        t, count = float(element.get("time") or 1000 * count / rate) / 1000, count + 1
                        if t - kept >= EVERY_S:
                            texts = [element.findtext(_SCHEMA + part) for part in ("position", *_RATES)]
                            # Props and fingers follow the body's segments.
                            position, *rates = (
                                np.array(text.split(), float)[: 3 * SEGMENTS].reshape(SEGMENTS, 3)
                                for text in texts
                                if text
                            )
                            if not texts[0]:
                                raise ValueError("a frame has no position")
                            yield pose_of(
                                kept := t, t, position, np.stack(rates, 1) if all(texts) else None, robot
                            )
                    frames.clear()
    except (ParseError, ValueError, ZeroDivisionError) as error:
        raise UserError(
            f"{path} is not a whole MVNX file of a full body ({error}); export it again"
        ) from None

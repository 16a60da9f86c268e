"""A study's paired frames for the published model, each labelled by the robot's condition."""

import re
from bisect import bisect_right
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from tqdm import tqdm

from edge.errors import UserError
from edge.events import Face, Floats, Phase, Pose
from edge.formats.image import image_of
from edge.formats.recording import Recording
from edge.names import person_key
from export.fusion.model import SIDE

_CONDITION = re.compile(r"(?i)(high|low)[ _-]*performance")
_PAIRED_S = 0.1
_APART_S = 0.4  # neighbours are near copies


@dataclass(frozen=True)
class Frames:
    jpegs: NDArray[Any]
    motion: Floats
    high: NDArray[np.bool_]
    people: NDArray[np.str_]

    def __len__(self) -> int:
        return len(self.high)

    def take(self, rows: NDArray[Any]) -> "Frames":
        return Frames(self.jpegs[rows], self.motion[rows], self.high[rows], self.people[rows])

    def faces(self) -> Floats:
        return np.stack([np.asarray(image_of(jpeg).resize((SIDE, SIDE))) for jpeg in self.jpegs]).astype(
            np.float32
        )


def by_phase(recordings: list[Recording]) -> dict[str, Frames]:
    """A task named "pouring, low performance" gives low frames of the phase "pouring"."""
    rows: dict[str, list[tuple[str, list[float], bool, str]]] = {}
    for recording in tqdm(recordings, desc="pairing frames", unit=" recordings", disable=None):
        if not recording.streams.keys() >= {"face", "motion"}:
            continue
        phases = [Phase(-np.inf, "none"), *(mark for mark in recording.marks if isinstance(mark, Phase))]
        poses = (pose for pose in recording.streams["motion"]() if isinstance(pose, Pose) and pose.magnitudes)
        pose, kept = next(poses, None), -np.inf
        for face in recording.streams["face"]():
            if not isinstance(face, Face) or not face.jpeg or face.taken < kept + _APART_S:
                continue
            while pose and pose.taken < face.taken - _PAIRED_S / 2:
                pose = next(poses, None)
            phase = phases[bisect_right(phases, face.taken, key=lambda each: each.t) - 1]
            if (
                pose
                and pose.taken < face.taken + _PAIRED_S
                and phase.phase == "task"
                and (said := _CONDITION.search(phase.difficulty))
            ):
                name = (
                    " ".join(re.findall(r"[^\W_]+", _CONDITION.sub("", phase.difficulty).lower())) or "task"
                )
                rows.setdefault(name, []).append(
                    (
                        face.jpeg,
                        pose.magnitudes,
                        said[1].lower() == "high",
                        person_key(recording.about.operator),
                    )
                )
                kept = face.taken
    if not rows:
        raise UserError(
            'no frame has a face crop, Xsens magnitudes and a task named as in "handing, low performance"; '
            "record with study.face_crops and [xsens], or try cotrust sim cohort --handover"
        )
    found = {}
    for name, own in rows.items():
        jpegs, motion, high, people = zip(*own, strict=True)
        found[name] = frames = Frames(
            np.array(jpegs, object), np.array(motion, np.float32), np.array(high), np.array(people)
        )
        if sum(len(set(frames.high[frames.people == person])) == 2 for person in set(people)) < 3:
            raise UserError(f"fewer than three people did {name} in both conditions; record more")
    return found

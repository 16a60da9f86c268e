"""One frame of the operator to their face's and their body's events."""

from math import hypot, inf
from pathlib import Path

from PIL import Image

from edge.events import Face, Pose
from edge.formats.image import jpeg_text
from edge.person import face, networks
from edge.person.pose import PoseTracker
from edge.runtime import Model

NO_FACE = "no face is in view; face the camera, or light the face"
TWO_FACES = "another face is in view; keep others out of the picture, and stand where you stood"
NO_BODY = "no body is in view; the camera must see the head and both shoulders"
_COMPANY_S = 10.0


class Observer:
    def __init__(self, models: Path, pose: bool, fov: float, robot: tuple[float, float]) -> None:
        self.advice: dict[str, str] = {}
        self._models, self._finder = models, networks.load(models, networks.FINDER)
        self._mesh: Model | None = None
        self._last: networks.Square | None = None  # the operator's face
        self._company_until = -inf
        self._body = PoseTracker(networks.load(models, networks.POSE), fov, robot) if pose else None

    def watch(
        self, image: Image.Image, taken: float, with_face: bool, crop: bool
    ) -> tuple[Face | None, Pose | None]:
        """Unless `with_face`, a face is only a way to find the body, and nothing of it is measured."""
        body, seen, pose = self._body, None, None
        faces = face.find_faces(self._finder, image) if with_face or (body and not body.square) else []
        alone = self._alone(faces, taken)
        if with_face:
            self._mesh = self._mesh or networks.load(self._models, networks.MESH)
            values = face.expression(self._mesh, image, faces[0]) if alone else []
            seen = Face(
                taken,
                taken,
                values,
                jpeg_text(faces[0].crop(image, face.CROP), 90) if values and crop else "",
            )
            self.advice["face"] = "" if values else TWO_FACES if faces and not alone else NO_FACE
        if body:
            # Of two people, nobody can say which is the operator. One who is being followed still is.
            if not body.square and alone:
                body.seek(faces[0])
                body.joints(image)  # the first look only finds where to look
            pose = Pose(taken, taken, body.joints(image))
            self.advice["motion"] = "" if pose.joints else TWO_FACES if faces and not alone else NO_BODY
        return seen, pose

    def _alone(self, faces: list[networks.Square], taken: float) -> bool:
        """Whether the only face is the operator's. After company, that is one where theirs was."""
        last = self._last
        same = [each for each in faces if last and hypot(each.x - last.x, each.y - last.y) < 0.7 * last.span]
        if len(faces) > 1 or (faces and last and not same and taken < self._company_until):
            self._company_until = taken + _COMPANY_S
            self._last = same[0] if len(same) == 1 else last
            return False
        self._last = faces[0] if faces else last
        return bool(faces)

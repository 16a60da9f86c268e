"""One frame of the operator to their face's and their body's events."""

from pathlib import Path

from PIL import Image

from edge.events import Face, Pose
from edge.formats.image import jpeg_text
from edge.person import face, networks
from edge.person.pose import PoseTracker
from edge.runtime import Model

NO_FACE = "no face is in view; face the camera, or light the face"
TWO_FACES = "more than one face is in view; keep others out of the picture"
NO_BODY = "no body is in view; the camera must see the head and both shoulders"


class Observer:
    def __init__(self, models: Path, pose: bool, fov: float, robot: tuple[float, float]) -> None:
        self.advice: dict[str, str] = {}
        self._models, self._finder = models, networks.load(models, networks.FINDER)
        self._mesh: Model | None = None
        self._body = PoseTracker(networks.load(models, networks.POSE), fov, robot) if pose else None

    def watch(
        self, image: Image.Image, taken: float, with_face: bool, crop: bool
    ) -> tuple[Face | None, Pose | None]:
        """Unless `with_face`, a face is only a way to find the body, and nothing of it is measured."""
        body, seen, pose = self._body, None, None
        faces = face.find_faces(self._finder, image) if with_face or (body and not body.square) else []
        if with_face:
            self._mesh = self._mesh or networks.load(self._models, networks.MESH)
            values = face.expression(self._mesh, image, faces[0]) if len(faces) == 1 else []
            seen = Face(
                taken,
                taken,
                values,
                jpeg_text(faces[0].crop(image, face.CROP), 90) if values and crop else "",
            )
            self.advice["face"] = "" if values else TWO_FACES if len(faces) > 1 else NO_FACE
        if body:
            # Of two people, nobody can say which is the operator. One who is being followed still is.
            if not body.square and len(faces) == 1:
                body.seek(faces[0])
                body.joints(image)  # the first look only finds where to look
            pose = Pose(taken, taken, body.joints(image))
            self.advice["motion"] = "" if pose.joints else TWO_FACES if len(faces) > 1 else NO_BODY
        return seen, pose

"""Follows one body with BlazePose, and places its joints in metres from the robot."""

from math import atan2, hypot, radians, tan

import numpy as np
from PIL import Image

from edge.events import Floats
from edge.person.networks import Square, pixels
from edge.runtime import Model

_SIDE = 256
_NOSE, _SHOULDERS, _WRISTS, _HIPS, _AIDS = [0], [11, 12], [15, 16], [23, 24], [33, 34]
_UPPER = [0, 7, 8, 11, 12]  # what a camera over a table can count on
_MARGIN = 1.25
# From a face's square, in its spans: how far below it the hips are, and the span of the whole body's.
_HIPS_BELOW, _BODY_SPAN = 2.4, 8.0


class PoseTracker:
    def __init__(self, network: Model, fov: float, robot: tuple[float, float]) -> None:
        """The camera is level. `robot` is in metres ahead and to the right, `fov` in degrees across."""
        self.square: Square | None = None  # where the body is expected
        self._network, self._fov, self._robot = network, fov, robot

    def seek(self, face: Square) -> None:
        """The pose model's own detector would take 30 MB, to go by the face as well."""
        self.square = Square(face.x, face.y + _HIPS_BELOW * face.span, _BODY_SPAN * face.span)

    def joints(self, image: Image.Image) -> list[float]:
        """JOINTS, with x away from the camera and z up. None if the head or a shoulder is hidden."""
        square, self.square = self.square, None
        if not square:
            return []
        out = self._network(pixels(square.crop(image, _SIDE)))
        marks, world = out["Identity"].reshape(-1, 5), out["Identity_4"].reshape(-1, 3)
        seen = square.to_picture(marks[:, :2] / _SIDE)
        inside = ((seen[_UPPER] >= 0) & (seen[_UPPER] < image.size)).all()
        if out["Identity_1"].item() < 0.5 or marks[_NOSE + _SHOULDERS, 3].min() < 0 or not inside:
            return []
        (x, y), (dx, dy) = seen[_AIDS[0]].tolist(), (seen[_AIDS[1]] - seen[_AIDS[0]]).tolist()
        self.square = Square(x, y, 2 * _MARGIN * max(hypot(dx, dy), 8), atan2(dx, -dy))
        turned = Square(0, 0, 1, square.angle).to_picture(world[:, :2] + 0.5)
        return self._placed(
            seen - np.array(image.size) / 2, np.column_stack([turned, world[:, 2]]), image.width
        )

    def _placed(self, seen: Floats, world: Floats, width: int) -> list[float]:
        """The model knows the body's size in metres. How large it looks then gives its distance."""
        focal = width / 2 / tan(radians(self._fov) / 2)
        size, looks = (
            np.linalg.norm(points[_UPPER, :2] - points[_UPPER, :2].mean(0)) for points in (world, seen)
        )
        depth = focal * size / max(looks, 1.0)
        world = world - world[_UPPER].mean(0) + (*seen[_UPPER].mean(0) * depth / focal, depth)
        right, down, ahead = np.array(
            [world[each].mean(0) for each in (_NOSE, _SHOULDERS, _HIPS, _WRISTS[:1], _WRISTS[1:])]
        ).T
        return (
            np.column_stack([ahead - self._robot[0], self._robot[1] - right, -down]).ravel().round(3).tolist()
        )

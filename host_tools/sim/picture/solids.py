"""Cuboids, painted face by face with exact edges."""

from dataclasses import dataclass, field
from functools import cached_property
from itertools import product
from typing import Any

import numpy as np

from edge.events import Box
from host_tools.sim.picture.surfaces import Pixels, sample
from host_tools.sim.picture.view import Array, View

_SIGNS = np.array(list(product((-1.0, 1.0), repeat=3)))


@dataclass(frozen=True)
class Finish:
    colour: Pixels
    seam: float = 0.0  # the share of light that is lost at an edge; below 0 it gleams
    seam_mm: float = 1.0
    bevel: float = 0.0  # an edge's light depends on the way that it faces
    grain: float = 0.0
    pattern: Pixels | None = None


@dataclass(frozen=True)
class Light:
    towards: Array
    ambient: float


@dataclass
class Solid:
    centre: Array
    half: Array
    finish: Finish
    axes: Array = field(default_factory=lambda: np.eye(3))  # in columns

    @cached_property
    def corners(self) -> Array:
        return self.centre + (_SIGNS * self.half) @ self.axes.T

    def box(self, view: View) -> Box:
        """Around all of it, hidden or not."""
        seen = view.project(self.corners)
        return (*seen.min(0).tolist(), *seen.max(0).tolist())

    def face(self, view: View) -> Box:
        """Through the middles of the edges of the side that is turned to the camera."""
        ahead = (view.eye - self.centre) * (1, 1, 0) @ self.axes
        axis = int(abs(ahead).argmax())
        reach = (self.axes * self.half).T
        middle = self.centre + np.sign(ahead[axis]) * reach[axis]
        others = np.delete(reach, axis, 0)
        seen = view.project(middle + np.r_[others, -others])
        return (*seen.min(0).tolist(), *seen.max(0).tolist())


def paint(canvas: Pixels, owners: Pixels, number: int, solid: Solid, view: View, light: Light) -> int:
    """Marks its pixels with `number` in `owners`, and returns how many they are."""
    x0, y0, x1, y1 = solid.box(view)
    left, top = max(0, int(x0) - 1), max(0, int(y0) - 1)
    right, bottom = min(view.size[0], int(x1) + 2), min(view.size[1], int(y1) + 2)
    if left >= right or top >= bottom:
        return 0
    x = np.arange(left, right, dtype=np.float32) + 0.5
    y = np.arange(top, bottom, dtype=np.float32)[:, None] + 0.5
    finish = solid.finish
    cover, lit = np.zeros((2, len(y), len(x)), np.float32)
    for axis, sign in product(range(3), (-1, 1)):
        normal = sign * solid.axes[:, axis]
        middle = solid.centre + solid.half[axis] * normal
        if (view.eye - middle) @ normal < 1:
            continue
        sides = [each for each in range(3) if each != axis]
        to_face = view.onto_plane(middle, *solid.axes.T[sides]).tolist()
        at_x, at_y = view.project(middle).tolist()
        depth = to_face[2][0] * x + (to_face[2][1] * y + to_face[2][2])
        depth[abs(depth) < 1e-9] = 1e-9  # the face's own horizon
        depth_there = to_face[2][0] * at_x + to_face[2][1] * at_y + to_face[2][2]
        share: Pixels | float = 1.0
        shade: Any = light.ambient + (1.1 - light.ambient) * max(0.0, float(normal @ light.towards))
        places = []
        for (a, b, c), side in zip(to_face, sides, strict=False):
            places.append(mm := (a * x + (b * y + c)) / depth)
            pixel_mm, half = float(np.hypot(a, b) / abs(depth_there)), float(solid.half[side])
            inside = half - abs(mm)
            covered = (inside / pixel_mm + 0.5).clip(0, min(1.0, 2 * half / pixel_mm))
            edge = 1 - ((inside - finish.seam_mm) / pixel_mm + 0.5).clip(0, 1) / (covered + 1e-6)
            slant = finish.bevel * float(solid.axes[:, side] @ light.towards)
            share, shade = (
                share * covered,
                shade * (1 + edge.clip(0, 1) * (slant * np.sign(mm) - finish.seam)),
            )
        if finish.pattern is not None:
            start = 500 + 37 * number + 61 * axis
            shade = shade * (1 + finish.grain * sample(finish.pattern, *(mm + start for mm in places)))
        cover += share
        lit += share * shade
    alpha = np.minimum(cover, 1)
    patch = canvas[top:bottom, left:right]
    patch *= 1 - alpha[..., None]
    patch += (lit / np.maximum(cover, 1))[..., None] * finish.colour
    owners[top:bottom, left:right][alpha > 0.5] = number
    return int(np.count_nonzero(alpha > 0.5))

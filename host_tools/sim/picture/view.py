"""A pinhole camera before a table. The world is in millimetres: x right, y away, z up."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from host_tools.sim.construction import BLOCK_MM

Array = NDArray[np.float64]


def turned(yaw: float = 0.0, roll: float = 0.0, pitch: float = 0.0) -> Array:
    """About z, then y, then x."""
    (c, d, e), (s, t, u) = np.cos([yaw, roll, pitch]), np.sin([yaw, roll, pitch])
    about_z = np.array([(c, -s, 0), (s, c, 0), (0, 0, 1)])
    about_y = np.array([(d, 0, t), (0, 1, 0), (-t, 0, d)])
    return np.array([(1, 0, 0), (0, e, -u), (0, u, e)]) @ about_y @ about_z


@dataclass(frozen=True)
class View:
    """Where the world's origin is in the picture, and how large a block is there."""

    size: tuple[int, int]
    block_px: float
    centre_x: float
    table_y: float
    distance_mm: float = 900.0
    pitch: float = 0.0  # radians, looking down
    yaw: float = 0.0
    roll: float = 0.0

    @cached_property
    def _pose(self) -> tuple[Array, Array]:
        """To the camera's frame: x right, y down, z ahead."""
        axes = np.array([(1, 0, 0), (0, 0, -1), (0, 1, 0)])
        rotation = axes @ turned(roll=self.roll) @ turned(self.yaw, pitch=self.pitch)
        aside = (np.array([self.centre_x, self.table_y]) - np.array(self.size) / 2) * BLOCK_MM / self.block_px
        return rotation, np.r_[aside, self.distance_mm]

    @cached_property
    def eye(self) -> Array:
        return -self._pose[0].T @ self._pose[1]

    @cached_property
    def matrix(self) -> Array:
        focal = self.block_px / BLOCK_MM * self.distance_mm
        lens = np.array([(focal, 0, self.size[0] / 2), (0, focal, self.size[1] / 2), (0, 0, 1)])
        return lens @ np.column_stack(self._pose)

    def project(self, points: Array) -> Array:
        seen = points @ self.matrix[:, :3].T + self.matrix[:, 3]
        return seen[..., :2] / np.maximum(seen[..., 2:], 1)

    def onto_plane(self, origin: Array, u: Array, v: Array) -> Array:
        """The homography from pixels to a plane's own coordinates."""
        lens = self.matrix[:, :3]
        return np.linalg.inv(np.column_stack([lens @ u, lens @ v, lens @ origin + self.matrix[:, 3]]))

"""A second renderer, which no model is trained on: MuJoCo, with a gripper, an arm and real falls.

It shares nothing with `picture` but the shapes of the constructions.
"""

import os
from itertools import product
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageFilter

os.environ.setdefault("MUJOCO_GL", "osmesa")  # read at import; it needs no screen and no GPU
import mujoco

from edge.events import Box

Array = NDArray[np.float64]
HALF = 0.02  # metres
AWAY = np.array([0.0, -3.0, 2.0])  # behind the camera
_SIGNS = np.array(list(product((-1, 1), repeat=3)))
_WORLD = Path(__file__).with_name("table.xml").read_text()
_BLOCK = """<body pos="{} -3 0.02"><freejoint/>
  <geom type="box" size="0.02 0.02 0.02" density="600"
        contype="1" conaffinity="1" friction="0.6 0.01 0.001" group="3"/>
  <geom {} material="block" mass="0"/></body>"""


class Table:
    """A room, a camera and a light, all drawn by lot. Blocks wait out of sight until they are put."""

    def __init__(self, size: tuple[int, int], layers: int, count: int, rng: np.random.Generator) -> None:
        self.size, self._rng = size, rng
        # It frames the finished construction, with room above for the gripper.
        framed = max(layers + 2.5, 7) * 2 * HALF * rng.uniform(1.0, 1.3)
        distance, pitch, yaw = (
            rng.uniform(0.6, 1.2),
            np.radians(rng.uniform(0, 15)),
            np.radians(rng.uniform(-8, 8)),
        )
        aim = np.array([rng.uniform(-0.06, 0.06), 0, framed / 2 - 0.05])
        back = np.array([np.sin(yaw) * np.cos(pitch), -np.cos(yaw) * np.cos(pitch), np.sin(pitch)])
        right = np.array([np.cos(yaw), np.sin(yaw), np.radians(rng.uniform(-1, 1))])
        self._focal = size[1] * distance / framed
        self._blur, self._noise = rng.uniform(0, 0.8), rng.uniform(1, 4)
        self._model = mujoco.MjModel.from_xml_string(
            _WORLD.format(
                width=size[0],
                height=size[1],
                eye=_words(aim + distance * back),
                axes=_words([*right, *np.cross(back, right)]),
                fovy=np.degrees(2 * np.arctan(framed / 2 / distance)),
                **_looks(count, rng),
            )
        )
        self._data = mujoco.MjData(self._model)
        self._renderer = mujoco.Renderer(self._model, size[1], size[0])
        self._grain = rng.standard_normal((2 * size[1], size[0], 3), dtype=np.float32)
        self._clean: tuple[Array, NDArray[np.uint8]] | None = None
        self.grip(AWAY, 0.0)
        self.reach(AWAY)

    def close(self) -> None:
        self._renderer.close()

    def put(self, number: int, at: Array, yaw: float = 0.0) -> None:
        self._data.qpos[7 * number : 7 * number + 7] = [*at, np.cos(yaw / 2), 0, 0, np.sin(yaw / 2)]
        self._data.qvel[6 * number : 6 * number + 6] = 0

    def place_of(self, number: int) -> Array:
        return self._data.qpos[7 * number : 7 * number + 3].copy()

    def grip(self, at: Array, gap: float) -> None:
        self._data.mocap_pos[:3] = at + np.outer([0, -1, 1], [HALF + 0.004 + gap, 0, 0])

    def reach(self, at: Array) -> None:
        self._data.mocap_pos[3] = at

    def run(self, seconds: float) -> float:
        """Returns how fast the fastest block is moving then, in metres a second."""
        mujoco.mj_step(self._model, self._data, round(seconds / self._model.opt.timestep))
        return float(abs(self._data.qvel.reshape(-1, 6) * (1, 1, 1, HALF, HALF, HALF)).max())

    def picture(self) -> Image.Image:
        state = np.r_[self._data.qpos, self._data.mocap_pos.ravel()]
        if not self._clean or abs(state - self._clean[0]).max() > 5e-4:
            mujoco.mj_forward(self._model, self._data)
            self._renderer.update_scene(self._data, "fixed")
            blurred = Image.fromarray(self._renderer.render()).filter(ImageFilter.GaussianBlur(self._blur))
            self._clean = state, np.asarray(blurred)
        grain = self._grain[(row := self._rng.integers(self.size[1])) : row + self.size[1]]
        return Image.fromarray((self._clean[1] + self._noise * grain).clip(0, 255).astype(np.uint8))

    def box(self, number: int) -> Box:
        """Around the block's eight corners, in the last picture."""
        body, camera = self._data.body(5 + number), self._data.camera("fixed")
        corners = body.xpos + HALF * _SIGNS @ body.xmat.reshape(3, 3).T
        x, y, z = ((corners - camera.xpos) @ camera.xmat.reshape(3, 3)).T
        seen = np.array(self.size) / 2 + self._focal * np.column_stack([x, -y]) / -z[:, None]
        return (*seen.min(0).tolist(), *seen.max(0).tolist())


def _looks(count: int, rng: np.random.Generator) -> dict[str, object]:
    wall, table = (
        rng.uniform(0.25, 0.9) + rng.uniform(-0.1, 0.1, 3),
        rng.uniform(0.2, 0.7) + rng.uniform(-0.15, 0.15, 3),
    )
    block = wall
    while min(abs(block - wall).max(), abs(block - table).max()) < 0.15:
        block = (
            np.array([0.85, 0.68, 0.45]) * rng.uniform(0.7, 1.1)
            if rng.random() < 0.4
            else rng.uniform(0.1, 0.95, 3)
        )
    # Plain boxes would show no seam at all. Real ones have a chamfer, or darker edges.
    chamfer = rng.uniform(0.0006, 0.0015)
    bevelled = rng.random() < 0.5
    shape = 'type="mesh" mesh="block"' if bevelled else 'type="box" size="0.02 0.02 0.02"'
    clutter = [
        f'<geom type="{rng.choice(["cylinder", "sphere", "capsule"])}" '
        f'size="{rng.uniform(0.015, 0.05)} {rng.uniform(0.04, 0.12)}" '
        f'pos="{rng.uniform(-0.45, 0.45)} {rng.uniform(0.15, 0.45)} 0.03" rgba="{_words(rng.random(3))} 1"/>'
        for _ in range(rng.integers(0, 5))
    ]
    colours = {
        "wall": wall,
        "table1": table,
        "table2": table * rng.uniform(0.7, 1),
        "block": block,
        "seam": block * (1 if bevelled else rng.uniform(0.4, 0.8)),
        "metal": np.full(3, rng.uniform(0.1, 0.7)),
        "arm": rng.uniform(0.3, 0.9) + rng.uniform(-0.1, 0.1, 3),
        "skin": np.array([0.9, 0.7, 0.6]) * rng.uniform(0.4, 1),
        "ambient": np.full(3, rng.uniform(0.25, 0.45)),
        "headlight": np.full(3, rng.uniform(0.15, 0.4)),
        "sunlight": np.full(3, rng.uniform(0.3, 0.6)),
        "sun": [rng.uniform(-0.7, 0.7), rng.uniform(0.2, 0.9), -1],
        "vertices": (_SIGNS[:, None] * (HALF - chamfer + chamfer * np.eye(3))).ravel(),
    }
    return {name: _words(values) for name, values in colours.items()} | {
        "table_kind": rng.choice(["checker", "flat"]),
        "repeat": rng.integers(2, 12),
        "texels": rng.integers(28, 64),
        "shadows": "true" if rng.random() < 0.5 else "false",
        "gloss": rng.uniform(0, 0.4),
        "clutter": "".join(clutter),
        "blocks": "".join(_BLOCK.format(0.1 * number, shape) for number in range(count)),
    }


def _words(values: object) -> str:
    return " ".join(f"{value:.5f}" for value in np.asarray(values).tolist())

"""Pictures of the virtual cell's table."""

import numpy as np
from PIL import Image

from host_tools.cell.camera import ROOM, VIEW
from host_tools.sim.picture.room import gripper
from host_tools.sim.picture.scene import Scene

NOISE = np.random.default_rng(0)


def picture(blocks, view=VIEW, held=False, hand=None):
    scene = Scene(view, np.random.default_rng(ROOM))
    solids = scene.stacked(blocks)
    return scene.draw(
        solids, tuple(gripper(solids[-1], 0, 0, np.random.default_rng(1))) if held else (), hand
    )[0]


def noisy(image):
    pixels = np.asarray(image).clip(0, 250)
    return Image.fromarray(pixels + NOISE.integers(5, size=(*pixels.shape[:2], 1), dtype=np.uint8))

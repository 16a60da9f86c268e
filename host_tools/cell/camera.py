"""The virtual camera: an image file that is replaced five times a second."""

import io
import threading
from collections.abc import Callable
from itertools import cycle
from pathlib import Path

import numpy as np

from host_tools.cell.script import Script
from host_tools.sim.render import Scene, View

VIEW = View(size=(640, 480), block_px=38.0, centre_x=320.0, table_y=440.0)
_FRAME_S = 0.2
_ROOM = 3  # the draw that gives the cell its wall, light and blocks


def film(path: Path, script: Script, now: Callable[[], float], stop: threading.Event) -> None:
    scene = Scene(VIEW, np.random.default_rng(_ROOM))
    draft = path.with_suffix(".new")
    shown = None
    while not stop.is_set():
        if (moment := script.moment(now())) is not shown:
            # Two takes of a still scene, which differ by their noise, keep the cell cheap to run.
            takes = [io.BytesIO(), io.BytesIO()]
            for take in takes:
                scene.draw(moment.blocks)[0].save(take, "JPEG", quality=90)
            shown, frames = moment, cycle(takes)
        draft.write_bytes(next(frames).getvalue())
        draft.replace(path)
        stop.wait(_FRAME_S - 0.02)  # a little ahead of its reader, who then never finds the same frame twice

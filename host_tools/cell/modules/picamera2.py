"""Stands in for picamera2 on PYTHONPATH, with the real one's traps: colour order, and buffers that run out.

Each capture asks the cell's camera, at the socket in COTRUST_CELL_CAMERA, for the time and a picture's name.
"""

import os
import socket
import time
from functools import lru_cache
from typing import Any

import numpy as np

_BUFFERS = 6
_picture = lru_cache(8)(np.load)


class Picamera2:
    def __init__(self, number: int) -> None:
        self.camera_controls = {"FrameDurationLimits": (100, 10**6, 33333)}
        self._link = socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET)
        self._link.connect(os.environ["COTRUST_CELL_CAMERA"])
        self._lent = 0

    @staticmethod
    def global_camera_info() -> list[dict[str, Any]]:
        return [{"Num": 0, "Model": "imx708"}] * os.path.exists(os.environ["COTRUST_CELL_CAMERA"])

    def __enter__(self) -> "Picamera2":
        return self

    def __exit__(self, *_: object) -> None:
        self._link.close()

    def create_video_configuration(self, main: dict[str, Any]) -> dict[str, Any]:
        return main

    def configure(self, main: dict[str, Any]) -> None:
        self._order = {"BGR888": 1, "RGB888": -1}[main["format"]]

    def set_controls(self, controls: dict[str, Any]) -> None:
        if unknown := controls.keys() - self.camera_controls.keys():
            raise RuntimeError(f"Control {unknown.pop()} is not advertised by libcamera")

    def start(self) -> None:
        pass

    def capture_request(self) -> "Picamera2":
        self._lent += 1
        while self._lent > _BUFFERS:
            time.sleep(1)
        self._link.send(b"?")
        if not (name := self._link.recv(4096)):
            raise RuntimeError("Camera frontend has timed out")
        taken, path = name.decode().split(" ", 1)
        self._pixels, self._taken = _picture(path), round(1e9 * float(taken))
        return self

    def release(self) -> None:
        self._lent -= 1

    def make_array(self, name: str) -> Any:
        return self._pixels[..., :: self._order].copy()

    def get_metadata(self) -> dict[str, int]:
        return {"SensorTimestamp": self._taken}

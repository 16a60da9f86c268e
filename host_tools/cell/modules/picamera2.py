"""Stands in for picamera2 on PYTHONPATH, with the real one's traps: colour order, cropping, few buffers.

Each capture asks the cell's camera, at the socket in COTRUST_CELL_CAMERA, for the time and a picture's name.
"""

import os
import socket
import time
from functools import lru_cache
from typing import Any

import numpy as np

_SENSOR = 4608, 2592


@lru_cache(8)
def _pixels(path: str, order: str, whole: bool) -> Any:
    """Without a mode that has the whole sensor, only the middle is seen."""
    picture = np.load(path)
    if not whole:
        picture = picture[
            len(picture) // 6 : -len(picture) // 6, picture.shape[1] // 6 : -picture.shape[1] // 6
        ]
    return np.dstack(
        [picture[..., "RGB".index(colour)] if colour != "X" else 0 * picture[..., 0] for colour in order]
    )


class MappedArray:
    def __init__(self, request: "Picamera2", stream: str, write: bool = True) -> None:
        self._request = request

    def __enter__(self) -> "MappedArray":
        self.array = self._request.pixels
        return self

    def __exit__(self, *_: object) -> None:
        del self.array


class Picamera2:
    sensor_resolution = _SENSOR

    def __init__(self, number: int) -> None:
        self.camera_controls = {"FrameDurationLimits": (100, 10**6, 33333)}
        self._link = socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET)
        self._link.connect(os.environ["COTRUST_CELL_CAMERA"])
        self._lent = 0

    @staticmethod
    def global_camera_info() -> list[dict[str, Any]]:
        ribbon = [{"Id": "/base/soc/i2c0mux/i2c@1/imx708@1a"}] * os.path.exists(
            os.environ["COTRUST_CELL_CAMERA"]
        )
        return [*ribbon, {"Id": "/base/scb/pcie@7d500000/pci@0,0/usb@0,0-1.1:1.0-046d:0825"}]

    def __enter__(self) -> "Picamera2":
        return self

    def __exit__(self, *_: object) -> None:
        self._link.close()

    def create_video_configuration(
        self, main: dict[str, Any], buffer_count: int = 6, sensor: dict[str, Any] | None = None
    ) -> dict[str, Any]:
        return {"main": main, "buffer_count": buffer_count, "sensor": sensor or {}}

    def configure(self, config: dict[str, Any]) -> None:
        self._order = config["main"]["format"].rstrip("8")[::-1]
        self._buffers = config["buffer_count"]
        self._whole = config["sensor"].get("output_size", (0, 0))[0] >= _SENSOR[0] // 2

    def set_controls(self, controls: dict[str, Any]) -> None:
        if unknown := controls.keys() - self.camera_controls.keys():
            raise RuntimeError(f"Control {unknown.pop()} is not advertised by libcamera")

    def start(self) -> None:
        pass

    def capture_request(self) -> "Picamera2":
        self._lent += 1
        while self._lent > self._buffers:
            time.sleep(1)
        self._link.send(b"?")
        if not (name := self._link.recv(4096)):
            raise RuntimeError("Camera frontend has timed out")
        taken, path = name.decode().split(" ", 1)
        self.pixels, self._taken = _pixels(path, self._order, self._whole), round(1e9 * float(taken))
        return self

    def release(self) -> None:
        self._lent -= 1

    def get_metadata(self) -> dict[str, int]:
        return {"SensorTimestamp": self._taken}

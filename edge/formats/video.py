"""Video files and USB cameras, through OpenCV, which is loaded only for them."""

import os
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from PIL import Image

from edge.errors import UserError

SUFFIXES = {".avi", ".h264", ".m4v", ".mjpeg", ".mkv", ".mov", ".mp4", ".mpg", ".webm"}
_FRESH_S, _QUEUED_S = 0.08, 30.0


def _opencv() -> Any:
    os.environ.update(OPENCV_LOG_LEVEL="OFF", OPENCV_FFMPEG_LOGLEVEL="-8")  # our own line says it
    import cv2

    return cv2


def read_video(path: Path, fps: float) -> Iterator[tuple[float, Image.Image]]:
    """At most so many frames a second, upright, each with its time in the file."""
    if not path.is_file():
        raise UserError(f"{path} does not exist; check the path")
    cv2 = _opencv()
    source = cv2.VideoCapture(str(path.absolute()), cv2.CAP_FFMPEG)
    period, count, due = 1 / (source.get(cv2.CAP_PROP_FPS) or 25), 0, 0.0
    try:
        while source.grab():
            t, count = source.get(cv2.CAP_PROP_POS_MSEC) / 1000 or count * period, count + 1
            if t >= due - period / 2:
                due = max(due + 1 / fps, t)
                yield t, _picture(source)
    finally:
        source.release()
    if not count:
        raise UserError(f"{path} cannot be read as a video; save it as MP4")


def read_usb(device: Path, size: tuple[int, int], fps: float) -> Iterator[tuple[float, Image.Image]]:
    """Each with the driver's time for it. Those that grew old in its queue meanwhile are passed over."""
    cv2 = _opencv()
    source = cv2.VideoCapture(str(device), cv2.CAP_V4L2)
    try:
        source.set(cv2.CAP_PROP_FOURCC, cv2.VideoWriter.fourcc(*"MJPG"))
        for setting, value in zip((cv2.CAP_PROP_FRAME_WIDTH, cv2.CAP_PROP_FRAME_HEIGHT), size, strict=True):
            source.set(setting, value)
        due = 0.0
        while source.grab():
            now, stamped = time.monotonic(), source.get(cv2.CAP_PROP_POS_MSEC) / 1000
            taken = stamped if 0 <= now - stamped < _QUEUED_S else now  # a few drivers keep another clock
            if taken >= due - 0.01:
                yield taken, _picture(source)
                due = max(due + 1 / fps, time.monotonic() - _FRESH_S)
    finally:
        source.release()
    raise UserError(f"{device} gives no picture; plug the camera in, and name it as in /dev/v4l/by-id")


def _picture(source: Any) -> Image.Image:
    whole, pixels = source.retrieve()
    if not whole:
        raise UserError("a frame cannot be decoded; check the cable, or copy the file again")
    return Image.frombuffer("RGB", pixels.shape[1::-1], pixels, "raw", "BGR", 0, 1)

"""Where pictures come from: a Pi camera, a USB camera, a video, or image files."""

import time
from collections.abc import Iterator
from contextlib import closing
from itertools import count
from pathlib import Path
from typing import Any

from PIL import Image

from edge.errors import UserError
from edge.formats import video
from edge.formats.image import images_in, read_image
from edge.site import PICAMERA

_SIZE = (1280, 960)
# How long each image of a folder is shown.
_HOLD_S = 3.0

# Each picture with when it was taken, on the monotonic clock; None when there is no new one.
# It may be the camera's own buffer, good only until the next. Converting it to RGB gives one to keep.
Frames = Iterator[tuple[float, Image.Image] | None]


def frames(source: str, number: int, fps: float) -> Frames:
    if source == PICAMERA:
        return _camera(number, fps)
    if source.startswith("/dev/"):
        return video.read_usb(Path(source), _SIZE, fps)
    if Path(source).suffix.lower() in video.SUFFIXES:
        return _played(Path(source), fps)
    return _paced(_folder(Path(source)) if Path(source).is_dir() else _file(Path(source)), fps)


def is_live(source: str) -> bool:
    """Whether its frames come from a sensor, and so are never quite alike."""
    return not (Path(source).is_dir() or Path(source).suffix.lower() in video.SUFFIXES)


def _played(path: Path, fps: float) -> Frames:
    """Once, at its own pace. Its last picture stays."""
    start = time.monotonic()
    for t, image in video.read_video(path, fps):
        while (wait := start + t - time.monotonic()) > 0:
            time.sleep(min(wait, 1 / fps))
            if wait > 1 / fps:
                yield None
        yield time.monotonic(), image
    yield from _paced(((time.monotonic(), image) for _ in count()), fps)


def _paced(pictures: Frames, fps: float) -> Frames:
    due = time.monotonic()
    for picture in pictures:
        yield picture
        now = time.monotonic()
        due = max(due + 1 / fps, now)
        time.sleep(due - now)


def ribbon_cameras() -> int:
    """How many there are. picamera2 lists USB cameras too, after them."""
    return sum("/usb" not in about["Id"] for about in _picamera2().Picamera2.global_camera_info())


def _picamera2() -> Any:
    try:
        import picamera2
    except (ImportError, ValueError) as error:  # the second is its way of refusing another numpy
        raise UserError(
            f"picamera2 does not load ({error}); apt install python3-picamera2, "
            "and make the venv with --system-site-packages and the system's numpy"
        ) from None
    return picamera2


def _camera(number: int, fps: float) -> Frames:
    if number >= ribbon_cameras():
        raise UserError(f"there is no camera {number}; check its ribbon cable, and camera.number")
    picamera2 = _picamera2()
    with picamera2.Picamera2(number) as camera:
        # Left to choose, it takes a mode that sees only the middle of the sensor.
        binned = {"output_size": tuple(side // 2 for side in camera.sensor_resolution)}
        # Whatever its name says, this format is in R, G, B, X order, which Pillow reads in place.
        main = {"size": _SIZE, "format": "XBGR8888"}
        camera.configure(camera.create_video_configuration(main, sensor=binned, buffer_count=4))
        if "FrameDurationLimits" in camera.camera_controls:
            camera.set_controls({"FrameDurationLimits": (round(1e6 / fps),) * 2})
        camera.start()
        while True:
            request = camera.capture_request()  # this can hang, and then the parent kills us
            try:
                with (
                    picamera2.MappedArray(request, "main", write=False) as mapped,
                    closing(
                        Image.frombuffer("RGBX", mapped.array.shape[1::-1], mapped.array, "raw", "RGBX", 0, 1)
                    ) as image,
                ):
                    yield request.get_metadata()["SensorTimestamp"] / 1e9, image
            finally:
                request.release()


def _file(path: Path) -> Frames:
    """A file that something else keeps replacing. One that stays the same is a frozen camera."""
    seen = None
    while True:
        changed = path.stat().st_mtime_ns
        yield (time.monotonic(), read_image(path)) if seen not in (None, changed) else None
        seen = changed


def _folder(folder: Path) -> Frames:
    """Its images in order of name, and then the last one for good."""
    paths = images_in(folder)
    if not paths:
        raise UserError(f"{folder} holds no images; put some there, or correct camera.source")
    for path in paths:
        image, until = read_image(path), time.monotonic() + _HOLD_S
        while (now := time.monotonic()) < until or path == paths[-1]:
            yield now, image

"""The child process that captures and detects. It prints one JSON line a frame, and stores no image."""

import base64
import io
import json
import os
import sys
import threading
import time
from pathlib import Path
from typing import Any

import orjson
from PIL import Image

from edge import bundle
from edge.errors import UserError
from edge.events import Box
from edge.sources.capture import frames, is_live
from edge.tower.eye import Eye
from edge.tower.lens import read_lens

_RETRY_S, _TRIES = 0.25, 100
_FEED_PX = 640


def work(job: dict[str, Any], wanted: dict[str, Any]) -> None:
    """`wanted` is what the service asks for meanwhile: a `feed`, and a `crop` around some boxes."""
    eye = _eye(job) if job["measures"] else None
    # A camera that comes back is taken up at once. Some need a new process, so in the end this one gives up.
    for _ in range(_TRIES):
        try:
            for frame in frames(job["source"], job["number"], job["fps"]):
                message = _seen(eye, *frame) if frame else {}
                if frame and wanted.get("feed"):
                    message["feed"] = _jpeg(frame[1].reduce(max(1, frame[1].width // _FEED_PX)), 65)
                if eye and eye.last and (boxes := wanted.pop("crop", None)):
                    message["crop"] = _jpeg(_around(eye.last, boxes), 92)
                _say(message)
        except UserError as error:
            _say({"trouble": str(error), "opening": True})
        except Exception as error:
            _say({"trouble": f"capture failed ({error!r}); check the camera and its source", "opening": True})
        time.sleep(_RETRY_S)


def _eye(job: dict[str, Any]) -> Eye:
    model = bundle.load("detector", job["detector"] and Path(job["detector"])).model
    lens = read_lens(Path(job["lens"])) if Path(job["lens"]).exists() else None
    return Eye(model, job["block_mm"], lens, job["zone"], is_live(job["source"]), job["fixed"])


def _seen(eye: Eye | None, taken: float, image: Image.Image) -> dict[str, Any]:
    if not eye:
        return {"event": {"t": taken, "taken": taken}}
    event = eye.watch(image, taken)
    return {"event": event} if event else {"trouble": eye.trouble} if eye.trouble else {}


def _around(last: tuple[Image.Image, list[Any]], boxes: list[Box]) -> Image.Image:
    """The construction and a block's width more, and so as little as can be of whoever is behind it."""
    image = last[0]
    x0, y0, x1, y1 = zip(*boxes, strict=True)
    margin = x1[0] - x0[0]
    return image.crop(
        (
            max(0, min(x0) - margin),
            max(0, min(y0) - margin),
            min(image.width, max(x1) + margin),
            min(image.height, max(y1) + margin),
        )
    )


def _jpeg(image: Image.Image, quality: int) -> str:
    image.save(file := io.BytesIO(), "JPEG", quality=quality)
    return base64.b64encode(file.getvalue()).decode()


def _say(message: dict[str, Any]) -> None:
    sys.stdout.buffer.write(orjson.dumps(message, option=orjson.OPT_APPEND_NEWLINE))
    sys.stdout.buffer.flush()


def _listen(wanted: dict[str, Any]) -> None:
    for line in sys.stdin:
        wanted.update(json.loads(line))
    os._exit(0)  # the service has gone


if __name__ == "__main__":
    os.nice(10)  # the cabinet comes first
    given, asked = json.loads(sys.stdin.readline()), dict[str, Any]()
    threading.Thread(target=_listen, args=[asked], daemon=True).start()
    try:
        work(given, asked)
    except UserError as error:
        _say({"trouble": str(error), "opening": True})
    os._exit(1)  # without waiting for that thread's hold on stdin

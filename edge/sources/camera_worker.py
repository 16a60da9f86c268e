"""The child process of a camera on the table. It stores no image."""

from pathlib import Path

from PIL import Image

from edge import bundle
from edge.events import Box
from edge.formats.image import jpeg_text
from edge.sources.capture import is_live
from edge.sources.worker import Message, Watch, serve
from edge.tower.eye import Eye
from edge.tower.lens import read_lens

_FEED_PX = 640


def _watcher(job: Message, wanted: Message) -> Watch:
    """The service may want a `feed`, and a `crop` around some boxes."""
    eye = None
    if job["measures"]:
        model = bundle.load("detector", job["detector"] and Path(job["detector"])).model
        lens = read_lens(Path(job["lens"])) if Path(job["lens"]).exists() else None
        eye = Eye(model, job["block_mm"], lens, job["zone"], is_live(job["source"]), job["fixed"])

    def watch(taken: float, image: Image.Image) -> Message:
        event = eye.watch(image, taken) if eye else {"t": taken, "taken": taken}
        message: Message = (
            {"event": event} if event else {"trouble": eye.trouble} if eye and eye.trouble else {}
        )
        if wanted.get("feed"):
            message["feed"] = jpeg_text(image.reduce(max(1, image.width // _FEED_PX)), 65)
        if eye and eye.last and (boxes := wanted.pop("crop", None)):
            message["crop"] = jpeg_text(_around(eye.last[0], boxes), 92)
        return message

    return watch


def _around(image: Image.Image, boxes: list[Box]) -> Image.Image:
    """The construction and a block's width more, and so as little as can be of whoever is behind it."""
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


if __name__ == "__main__":
    serve(_watcher)

"""The child process of the camera on the operator. No picture leaves it but a crop that was agreed to."""

from pathlib import Path

from PIL import Image

from edge.person.observer import Observer
from edge.sources.capture import is_live
from edge.sources.worker import Message, Watch, serve
from edge.tower import glance


def _watcher(job: Message, wanted: Message) -> Watch:
    """The service says whether it wants anybody `watched`, their `face`, and `crops` of it."""
    observer = Observer(Path(job["models"]), job["pose"], job["fov"], job["robot"])
    live, last = is_live(job["source"]), [b""]

    def watch(taken: float, image: Image.Image) -> Message:
        if not wanted.get("watched"):
            return {"advice": {}}
        before, last[0] = last[0], glance.small(image).tobytes()
        if live and before == last[0]:
            return {"trouble": "the picture is frozen; plug the camera in again"}
        face, pose = observer.watch(image, taken, wanted["face"], wanted["crops"])
        return {"face": face, "pose": pose, "advice": observer.advice}

    return watch


if __name__ == "__main__":
    serve(_watcher)

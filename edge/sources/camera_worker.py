"""The child process that captures and detects. It prints one JSON line a frame, and stores no image."""

import json
import os
import sys
import threading
import time
from pathlib import Path

from edge import bundle
from edge.errors import UserError
from edge.sources.capture import frames
from edge.tower.detector import detect

_DARK = 24  # of 255
_RETRY_S, _TRIES = 0.25, 100


def work(source: str, number: int, fps: float, detector: str | None) -> None:
    model = bundle.load("detector", Path(detector) if detector else None).model
    # A camera that comes back is taken up at once. Some need a new process, so in the end this one gives up.
    for _ in range(_TRIES):
        try:
            for frame in frames(source, number, fps):
                if frame is None:
                    _say()
                elif frame[1].reduce(8).convert("L").getextrema()[1] < _DARK:  # type: ignore[operator]
                    _say(trouble="the picture is black; uncover the lens, or light the table")
                else:
                    _say(taken=frame[0], boxes=detect(model, frame[1]))
        except UserError as error:
            _say(trouble=str(error))
        except Exception as error:
            _say(trouble=f"capture failed ({error!r}); check the camera and camera.source")
        time.sleep(_RETRY_S)


def _say(**message: object) -> None:
    print(json.dumps(message), flush=True)


def _die_with_parent() -> None:
    os.read(0, 1)
    os._exit(0)


if __name__ == "__main__":
    os.nice(10)  # the cabinet comes first
    job = json.loads(sys.stdin.readline())
    threading.Thread(target=_die_with_parent, daemon=True).start()
    try:
        work(**job)
    except UserError as error:
        _say(trouble=str(error))

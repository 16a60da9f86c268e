"""What the cameras' child processes share: JSON lines in for the job and wishes, and one out a frame."""

import json
import os
import sys
import threading
import time
from collections.abc import Callable
from typing import Any

import orjson
from PIL import Image

from edge.errors import UserError
from edge.sources.capture import frames

Message = dict[str, Any]
Watch = Callable[[float, Image.Image], Message]
_RETRY_S, _TRIES = 0.25, 100


def serve(make: Callable[[Message, Message], Watch]) -> None:
    """`make` takes the job, and what the service wants, which changes meanwhile."""
    os.nice(10)  # the cabinet comes first
    job, wanted = json.loads(sys.stdin.readline()), Message()
    threading.Thread(target=_listen, args=[wanted], daemon=True).start()
    try:
        _film(job, make(job, wanted))
    except UserError as error:
        _say({"trouble": str(error), "opening": True})
    finally:
        os._exit(1)  # without waiting for that thread's hold on stdin


def _film(job: Message, watch: Watch) -> None:
    # A camera that comes back is taken up at once. Some need a new process, so in the end this one gives up.
    for _ in range(_TRIES):
        try:
            for frame in frames(job["source"], job["number"], job["fps"]):
                _say(watch(*frame) if frame else {})
        except UserError as error:
            _say({"trouble": str(error), "opening": True})
        except Exception as error:
            _say({"trouble": f"capture failed ({error!r}); check the camera and its source", "opening": True})
        time.sleep(_RETRY_S)


def _say(message: Message) -> None:
    sys.stdout.buffer.write(orjson.dumps(message, option=orjson.OPT_APPEND_NEWLINE))
    sys.stdout.buffer.flush()


def _listen(wanted: Message) -> None:
    for line in sys.stdin:
        wanted.update(json.loads(line))
    os._exit(0)  # the service has gone

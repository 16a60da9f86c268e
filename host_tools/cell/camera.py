"""The virtual camera: an image file that is replaced ten times a second, or a sensor behind picamera2."""

import io
import select
import shutil
import socket
import tempfile
import threading
from collections.abc import Callable
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from host_tools.cell.script import Script
from host_tools.sim.construction import Block
from host_tools.sim.picture.scene import Scene
from host_tools.sim.picture.view import View

VIEW = View(size=(640, 480), block_px=38.0, centre_x=320.0, table_y=440.0, pitch=0.06)
MODULES = Path(__file__).with_name("modules")
_FRAME_S = 0.1
_TAKES = 4
ROOM = 6  # the draw that gives the cell its wall, light and blocks


class _Camera:
    """A few takes of a still scene, which differ by their noise, keep it cheap to run."""

    def __init__(self, script: Script, now: Callable[[], float]) -> None:
        self.faults: set[str] = set()
        self.restless = False
        self._script, self._now = script, now
        self._scene = Scene(VIEW, np.random.default_rng(ROOM))
        self._frames = 0
        self._drawn: tuple[object, Any] = None, None
        self._noise = np.random.default_rng(0).integers(5, size=(_TAKES, *VIEW.size[::-1], 1), dtype=np.uint8)

    def _shot(self) -> tuple[tuple[Block, ...], int]:
        self._frames += 1
        return tuple(self._script.moment(self._now()).blocks), self._frames % _TAKES

    def _draw(self, blocks: tuple[Block, ...], take: int) -> Image.Image:
        if blocks != self._drawn[0]:
            self._drawn = (
                blocks,
                np.asarray(self._scene.draw(self._scene.stacked(list(blocks)))[0]).clip(0, 250),
            )
        return Image.fromarray(np.roll(self._drawn[1], 50 * take * self.restless, (0, 1)) + self._noise[take])


class FileCamera(_Camera):
    def __init__(self, path: Path, script: Script, now: Callable[[], float]) -> None:
        super().__init__(script, now)
        self._path = path
        self._jpeg = lru_cache(_TAKES)(self._encode)
        self.turn()

    def serve(self, stop: threading.Event) -> None:
        while not stop.wait(0.8 * _FRAME_S):  # a little ahead of its reader, who then always finds a new one
            self.turn()

    def turn(self) -> None:
        if "camera-gone" in self.faults:
            self.close()
        elif "camera-hung" not in self.faults:
            (draft := self._path.with_suffix(".new")).write_bytes(self._jpeg(*self._shot()))
            draft.replace(self._path)

    def close(self) -> None:
        self._path.unlink(missing_ok=True)

    def _encode(self, blocks: tuple[Block, ...], take: int) -> bytes:
        self._draw(blocks, take).save(file := io.BytesIO(), "JPEG", quality=90)
        return file.getvalue()


class PiCamera(_Camera):
    """For stepped time: `turn` hands over a frame when one is due, and waits until it has been dealt with."""

    def __init__(self, script: Script, now: Callable[[], float]) -> None:
        super().__init__(script, now)
        self._folder = Path(tempfile.mkdtemp(prefix="cotrust-camera-"))
        self.address = self._folder / "socket"
        self._listener: socket.socket | None = None
        self._client: socket.socket | None = None
        self._hung: list[socket.socket] = []
        self._names: dict[object, bytes] = {}
        self._due = 0.0
        self.turn()

    def turn(self) -> None:
        if "camera-gone" in self.faults:
            self._disconnect()
            return
        if not self._listener:
            self._listener = socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET)
            self._listener.bind(str(self.address))
            self._listener.listen()
        if self._now() < self._due:
            return
        self._due = max(self._due + _FRAME_S, self._now())
        if "camera-hung" in self.faults and self._client:  # that capture never returns
            self.faults.remove("camera-hung")
            self._hung, self._client = [self._client], None
        if select.select([self._listener], [], [], 0)[0]:
            self._client = self._listener.accept()[0]
            self._client.recv(1)
        if self._client:
            if (shot := self._shot()) not in self._names:
                np.save(path := self._folder / f"{len(self._names)}.npy", np.asarray(self._draw(*shot)))
                self._names[shot] = bytes(path)
            with suppress(ConnectionError):
                self._client.send(b"%f %s" % (self._now(), self._names[shot]))
                self._client.recv(1)

    def close(self) -> None:
        self._disconnect()
        shutil.rmtree(self._folder)

    def _disconnect(self) -> None:
        self.address.unlink(missing_ok=True)
        for link in filter(None, (self._listener, self._client, *self._hung)):
            link.close()
        self._listener, self._client, self._hung = None, None, []

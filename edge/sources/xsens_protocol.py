"""Xsens MVN's datagrams, and its segments as our joints. No I/O."""

import struct
from math import inf

import numpy as np

from edge.events import Floats, Pose

SEGMENTS = 23
# Head, T8, Pelvis, LeftHand and RightHand, counted from 0.
_JOINTS = [6, 4, 0, 14, 10]
_HEADER = struct.Struct(">4s2sIBBIB5xH")
_FLOATS = {b"02": 7, b"21": 9, b"22": 10}
# Its frames are near copies, so about ten a second are kept.
EVERY_S = 0.09
_LATE_S = 0.25
_DRIFT = 0.001
_RESTART_S = 0.5


def pose_of(
    t: float, taken: float, position: Floats, rates: Floats | None, robot: tuple[float, float]
) -> Pose:
    """`rates` is segments × (velocity, angular velocity, acceleration, angular acceleration) × xyz."""
    joints = position[_JOINTS] - (*robot, 0)
    magnitudes = np.empty(0) if rates is None else np.sqrt((rates * rates).sum(-1))
    if not (abs(joints) < 1e3).all() or not position.any():  # NaN too; and zeros are a suit that is not ready
        return Pose(t, taken, [])
    sane = magnitudes.ravel().round(2).tolist() if (magnitudes < 1e5).all() else []
    return Pose(t, taken, joints.ravel().round(3).tolist(), sane)


class XsensProtocol:
    def __init__(self, robot: tuple[float, float]) -> None:
        self.trouble = ""
        self._robot = robot
        self._counter, self._heard, self._kept = -1, -inf, -inf
        self._code, self._lag = 0, inf
        self._frame: tuple[float, dict[bytes, Floats]] | None = None  # the one being gathered, and its time

    def receive(self, datagram: bytes, now: float) -> list[Pose]:
        if len(datagram) < _HEADER.size:
            return []
        magic, kind, counter, _, items, code, avatar, _ = _HEADER.unpack_from(datagram)
        if magic != b"MXTP":
            return []
        if avatar:
            if now - self._heard > _RESTART_S:
                self.trouble = f"it sends only avatar {avatar}; make the operator the first in MVN"
            return []
        if now - self._heard > _RESTART_S and counter < self._counter:  # MVN has begun again
            self._counter, self._lag, self._frame = -1, inf, None
        if kind not in _FLOATS:
            if self._counter < 0:
                self.trouble = "it sends no positions; tick Position + Orientation (Quaternion) in MVN"
            return []
        if counter < self._counter:  # overtaken on the way
            return []
        poses = []
        if counter > self._counter:
            poses = self._finish(now)
            taken = self._taken(code, now)
            self._counter, self._heard = counter, now
            if taken - self._kept >= EVERY_S and now - taken < _LATE_S:
                self._frame = taken, {}
        item = np.dtype([("id", ">i4"), ("values", ">f4", _FLOATS[kind])])
        if self._frame and len(datagram) >= _HEADER.size + items * item.itemsize:
            rows = np.frombuffer(datagram, item, items, _HEADER.size)
            rows = rows[(rows["id"] >= 1) & (rows["id"] <= SEGMENTS)]  # props and fingers follow
            with np.errstate(invalid="ignore"):
                self._frame[1].setdefault(kind, np.full((SEGMENTS, _FLOATS[kind]), np.nan))[
                    rows["id"] - 1
                ] = rows["values"]
        return poses

    def _taken(self, code: int, now: float) -> float:
        """By MVN's own milliseconds, against the quickest that a frame has come."""
        before, self._code = self._code, code
        if code <= before:  # they stand still, or have begun again
            self._lag = inf
            return now
        self._lag = min(now - code / 1000, self._lag + _DRIFT * (code - before) / 1000)
        if now - self._kept > 10 * _RESTART_S:  # late for so long is the new time
            self._lag = now - code / 1000
        return code / 1000 + self._lag

    def _finish(self, now: float) -> list[Pose]:
        frame, self._frame = self._frame, None
        if not frame:
            return []
        taken, parts = (
            frame[0],
            {kind: rows for kind, rows in frame[1].items() if not np.isnan(rows).all(1).any()},
        )
        linear, angular = parts.get(b"21"), parts.get(b"22")
        if (placed := parts.get(b"02", linear)) is None:
            return []  # some of it was lost, and the next frame will do
        rates = (
            None
            if linear is None or angular is None
            else np.stack([linear[:, 3:6], angular[:, 4:7], linear[:, 6:], angular[:, 7:]], 1)
        )
        self._kept, self.trouble = taken, ""
        return [pose_of(now, round(taken, 4), placed[:, :3], rates, self._robot)]

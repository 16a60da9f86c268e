"""A Modbus RTU slave with no I/O.

USB adapters split frames and some echo them, so the rule of 3.5 silent characters is no use.
Frames are found by their length and CRC.
"""

import struct

from edge.events import Context
from edge.outputs.registers import COUNT, FIRST_WRITABLE, Registers

_READ_HOLDING, _READ_INPUT, _WRITE_ONE, _WRITE_MANY = 3, 4, 6, 16
_BAD_FUNCTION, _BAD_ADDRESS, _BAD_VALUE = 1, 2, 3
_BROADCAST = 0
_LONGEST = 256
# An adapter hands its echo over within this, once the frame is out.
_ECHO_S = 0.03
_MOST_REPEATS = 8


def _crc_entry(crc: int) -> int:
    for _ in range(8):
        crc = crc >> 1 ^ (0xA001 if crc & 1 else 0)
    return crc


_CRC_TABLE = [_crc_entry(byte) for byte in range(256)]


def crc16(data: bytes) -> int:
    """Zero for a whole frame with its CRC."""
    crc = 0xFFFF
    for byte in data:
        crc = crc >> 8 ^ _CRC_TABLE[(crc ^ byte) & 0xFF]
    return crc


class Slave:
    def __init__(self, registers: Registers, station: int, base: int, baud: int = 115200) -> None:
        self._registers = registers
        self._station = station
        self._base = base
        self._rest = b""
        self._reply = b""  # the last one, until the next frame shows whether it is echoed
        self._replied_at = 0.0
        self._echoes: bool | None = None
        self._echo_s = _ECHO_S + 11 * 12 / baud
        self._repeats = 0
        # When each last came: bytes, another station's frame, a request refused, and one served.
        self.heard: dict[str, float] = {}

    def receive(self, data: bytes, now: float) -> tuple[bytes, list[Context]]:
        """The reply to send, if any, and what the cabinet wrote.

        Only the last frame is answered. The master has given up on any before it, and a late
        reply would collide with whoever has the line now.
        """
        reply = b""
        written: list[Context] = []
        self.heard["bytes"] = now
        for frame, request in self._frames(data):
            reply = b""
            if frame[0] != self._station:
                self.heard["other"] = now
            if not self._is_echo(frame, now) and request and frame[0] in (self._station, _BROADCAST):
                answer = self._serve(frame[1], frame[2:-2], now, written)
                self.heard["refused" if answer[0] & 0x80 else "served"] = now
                if frame[0] != _BROADCAST:
                    reply = frame[:1] + answer
        if reply:
            reply += crc16(reply).to_bytes(2, "little")
            self._reply, self._replied_at = reply, now
        return reply, written

    def _is_echo(self, frame: bytes, now: float) -> bool:
        reply, self._reply = self._reply, b""
        if not reply:
            return False
        if frame != reply or frame[1] != _WRITE_ONE:
            self._echoes = self._echoes or frame == reply  # one echo that is lost proves nothing
            self._repeats = 0
            return frame == reply
        # Function 06 is answered with the request itself, so its echo looks like a second request.
        # Go by what this line has done before, or failing that by how soon it came.
        # If that was wrong we would answer ourselves for ever, so a quick run is broken off.
        quick = now - self._replied_at < self._echo_s
        self._repeats = (self._repeats + 1) % _MOST_REPEATS if quick else 1
        return self._echoes or (quick and (self._echoes is None or not self._repeats))

    def _serve(self, function: int, body: bytes, now: float, written: list[Context]) -> bytes:
        def refuse(reason: int) -> bytes:
            return bytes([function | 0x80, reason])

        if function not in (_READ_HOLDING, _READ_INPUT, _WRITE_ONE, _WRITE_MANY):
            return refuse(_BAD_FUNCTION)
        address, count = struct.unpack_from(">HH", body)
        offset = address - self._base
        if function in (_READ_HOLDING, _READ_INPUT):
            if not 1 <= count <= 125:
                return refuse(_BAD_VALUE)
            if not 0 <= offset <= COUNT - count:
                return refuse(_BAD_ADDRESS)
            values = self._registers.read(now)[offset : offset + count]
            return struct.pack(f">BB{count}h", function, 2 * count, *values)

        count, words = (1, body[2:]) if function == _WRITE_ONE else (count, body[5:])
        if not 0 < len(words) == 2 * count:
            return refuse(_BAD_VALUE)
        if not FIRST_WRITABLE <= offset <= COUNT - count:
            return refuse(_BAD_ADDRESS)
        written.append(Context(now, self._registers.write(offset, struct.unpack(f">{count}h", words), now)))
        return bytes([function]) + body[:4]

    def _frames(self, data: bytes) -> list[tuple[bytes, bool]]:
        """Whole frames of any station, each with whether it is shaped like a request."""
        # More than a few frames' worth is a backlog, of which only the end matters.
        data = (self._rest + data)[-2 * _LONGEST :]
        frames = []
        at = taken = 0
        while at <= len(data) - 4:
            for length, request in self._shapes(data[at : at + _LONGEST]):
                if at + length <= len(data) and not crc16(data[at : at + length]):
                    frames.append((data[at : at + length], request))
                    at = taken = at + length
                    break
            else:
                at += 1
        self._rest = data[taken:][-_LONGEST:]
        return frames

    def _shapes(self, head: bytes) -> list[tuple[int, bool]]:
        """The lengths that a frame which starts so may have, as a request and as a reply."""
        function = head[1]
        if self._reply and head.startswith(self._reply):
            return [(len(self._reply), function == _WRITE_ONE)]
        if 1 <= function <= 4:
            return [(8, True), (5 + head[2], False)]
        if function in (5, _WRITE_ONE):
            return [(8, True)]
        if function in (15, _WRITE_MANY):
            return [(9 + head[6], True), (8, False)] if len(head) > 6 else []
        if function & 0x80:
            return [(5, False)]
        return [(len(head), True)] if head[0] == self._station and function else []

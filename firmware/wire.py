"""The wire format between board and Pi. Both ends import this file.

Every frame, in either direction, is 17 bytes, little-endian:

    A5 5A | kind | word (u32) | value (i32) | extra (u16) | CRC-32 of the 13 bytes before it

One length for all means that no damaged length field can swallow the frames behind it.
"""

import struct
from binascii import crc32

VERSION = 2
SYNC = b"\xa5\x5a"
SIZE = 17
_BODY = "<2sBIiH"
_BODY_SIZE = 13

# Pi to board.
# word: any number, which the answers repeat. value: 1 for the chip's test signal. Sampling starts afresh,
# unless it is already running for the very same START.
START = 0x01
TRIGGER = 0x02  # pulse the trigger pin at the next sample, and mark that sample
EXIT = 0x04  # stop and drop to the REPL
STORE = 0x05  # stop, and keep a GSR calibration. word: the reading off the skin. value: the gain
# Board to Pi. It sends CALIBRATION and READY again whenever it has had to restart the chip.
CALIBRATION = 0x84  # word: START's. value: the gain, or 0 for none. extra: the reading off the skin
READY = 0x81  # word: START's. value: ECG full scale in µV. extra: VERSION << 12 | samples a second
FAULT = 0x82  # word: START's. value: what the chip answered. extra: one of the faults below
SAMPLE = 0x83  # word: counter. value: ECG counts << 8 | flags. extra: GSR

# The counter wraps where MicroPython's integers would start to allocate.
COUNTER_MASK = (1 << 30) - 1
# GSR is the sum of sixteen 12-bit readings.
GSR_FULL_SCALE = 1 << 16
UNIT_GAIN = 10_000

LEAD_P_OFF = 0x01
LEAD_N_OFF = 0x02
BAD_STATUS = 0x04  # the chip's frame lacked its fixed bits or is frozen, so its ECG is not a measurement
MARK = 0x08  # the trigger pin went high at this sample
TEST = 0x10  # it is the test signal
WIDE_CODE = 0x20  # GSR is at one of the codes that an RP2040's ADC has too wide
ECG_UNUSABLE = LEAD_P_OFF | LEAD_N_OFF | BAD_STATUS | TEST

WRONG_CHIP = 1
WRITE_FAILED = 2


def pack(kind: int, word: int = 0, value: int = 0, extra: int = 0) -> bytes:
    body = struct.pack(_BODY, SYNC, kind, word, value, extra)
    return body + struct.pack("<I", crc32(body))


class Decoder:
    """Finds frames in bytes that may be split anywhere, and counts what it has to throw away."""

    def __init__(self) -> None:
        self._rest = b""
        self._skipped = 0
        self._dropped = 0

    @property
    def dropped(self) -> int:
        """Frames lost to damage: each run of bad bytes, in frame lengths."""
        return self._dropped + (max(1, (self._skipped + SIZE // 2) // SIZE) if self._skipped else 0)

    def feed(self, data: bytes) -> list[tuple[int, int, int, int]]:
        """Returns kind, word, value and extra for each whole frame."""
        data = self._rest + data
        frames = []
        at = 0
        while len(data) - at >= SIZE:
            sync, kind, word, value, extra, crc = struct.unpack_from(_BODY + "I", data, at)
            if sync == SYNC and crc == crc32(data[at : at + _BODY_SIZE]):
                frames.append((kind, word, value, extra))
                at += SIZE
                if self._skipped:
                    self._dropped, self._skipped = self.dropped, 0
            else:
                found = data.find(SYNC, at + 1)
                if found < 0:
                    found = len(data) - 1  # the last byte may be half of a SYNC
                self._skipped += found - at
                at = found
        self._rest = data[at:]
        return frames

"""The cabinet's register map, by offset from the base address. docs/cabinet.md has the table."""

from edge.events import CONTEXT, CONTEXT_S, PHASES
from edge.trust.estimate import FITS, NO_CAMERA, STATES, Estimate

LAYOUT = 1
FIRST_WRITABLE = 16
COUNT = FIRST_WRITABLE + len(CONTEXT)

_SENSOR_BITS = {"ecg": 1 << 0, "gsr": 1 << 1, "emg": 1 << 2, "face": 1 << 4, "motion": 1 << 5}
_CAMERA_BIT = 1 << 3
_SIMULATED_BIT = 1 << 14
_INT16_MAX = 32767


class Registers:
    def __init__(self, cautious: int) -> None:
        self.estimate = Estimate(t=0.0, speed=0, simulated=False)
        self._cautious = cautious
        self._written = [(-float("inf"), -1)] * len(CONTEXT)

    def read(self, now: float) -> list[int]:
        """All of them. Age is judged here, at each reply, and not when the estimate was made."""
        said = self.estimate.as_of(now, self._cautious)
        flags = sum(_SENSOR_BITS[sensor] for sensor in said.sensors if sensor not in said.impaired)
        flags |= _CAMERA_BIT * (said.blocks != NO_CAMERA) | _SIMULATED_BIT * said.simulated
        ours = [
            said.heartbeat,
            STATES.index(said.state),
            said.level3,
            said.level7,
            said.confidence,
            said.speed,
            int(said.risk) if said.risk < 0 else round(min(10 * said.risk, _INT16_MAX)),
            min(said.blocks, _INT16_MAX),
            flags,
            FITS.index(said.fit),
            PHASES.index(said.phase),
            LAYOUT,
        ]
        theirs = [value if now - when < CONTEXT_S else -1 for when, value in self._written]
        return ours + [0] * (FIRST_WRITABLE - len(ours)) + theirs

    def write(self, offset: int, values: tuple[int, ...], now: float) -> dict[str, int]:
        """Returns what was written, by name."""
        first = offset - FIRST_WRITABLE
        self._written[first : first + len(values)] = [(now, value) for value in values]
        return dict(zip(CONTEXT[first:], values, strict=False))

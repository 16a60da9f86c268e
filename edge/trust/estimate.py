"""What the pipeline says at each step."""

import json
from dataclasses import dataclass, replace

# In the order of their registers' values.
STATES = ("unknown", "provisional", "calibrated")
FITS = ("unknown", "fits", "under-trust", "over-trust")
NO_CAMERA = -3
MAX_AGE_S = 0.5


@dataclass(frozen=True, slots=True)
class Estimate:
    """As made, it claims nothing."""

    t: float
    speed: int
    simulated: bool
    heartbeat: int = 0
    state: str = "unknown"
    level3: int = 0
    level7: int = 0
    confidence: int = 0
    risk: float = NO_CAMERA  # the latest F in millimetres, or a code below zero
    blocks: int = NO_CAMERA
    fit: str = "unknown"
    sensors: tuple[str, ...] = ()  # the body signals in use
    impaired: tuple[str, ...] = ()  # those of them that have lost a channel
    phase: str = "none"
    belief: tuple[float, ...] = ()  # the probability of each of the seven levels
    newest: float = -float("inf")  # when the newest sample behind it was taken

    def stale(self, now: float) -> bool:
        return now - self.newest > MAX_AGE_S

    def as_of(self, now: float, cautious: int) -> "Estimate":
        """What may still be said of it at `now`."""
        if not self.stale(now):
            return self
        return replace(
            self,
            state="unknown",
            level3=0,
            level7=0,
            confidence=0,
            fit="unknown",
            sensors=(),
            belief=(),
            speed=min(self.speed, cautious),
        )

    def to_json(self) -> str:
        return json.dumps(
            {
                "t": round(self.t, 3),
                "heartbeat": self.heartbeat,
                "state": self.state,
                "level3": self.level3,
                "level7": self.level7,
                "confidence": self.confidence,
                "speed": self.speed,
                "risk": int(self.risk) if self.risk < 0 else round(self.risk, 1),
                "blocks": self.blocks,
                "fit": self.fit,
                "sensors": self.sensors,
                "phase": self.phase,
                "simulated": self.simulated,
            }
        )

"""What goes into the pipeline. Every `t` is in seconds, on one monotonic clock."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.floating[Any]]
Box = tuple[float, float, float, float]  # x0, y0, x1, y1 in pixels, y down

# In the order of the phase register's values.
PHASES = ("none", "prep", "rest", "task", "questionnaire", "post")
# In the order of the cabinet's registers.
CONTEXT = ("step", "who", "tool_speed", "distance", "failures")
PLACERS = ("person", "robot")


@dataclass(slots=True)
class Settings:
    """All that the pipeline takes from the site. A pipeline starts from one, and steps from its `t`."""

    t: float = 0.0
    inputs: tuple[str, ...] = ()  # what is wired up: ecg, gsr, emg, and camera or a file's blocks
    cautious: int = 50
    advice: int = 100  # the last advice given before this start
    block_mm: float = 40.0
    gsr_open: float = 0.5  # the Grove module's reading with no skin on it, as a share of full scale
    simulated: bool = False
    simulated_people: bool = False


@dataclass(slots=True)
class Stream:
    """A device begins to count its samples afresh."""

    t: float
    source: str  # board or trigno
    rate: float  # nominal; the device's clock may be off
    mv_per_count: float


@dataclass(slots=True)
class Samples:
    """Consecutive raw samples, and when they arrived."""

    t: float
    source: str
    counter: int  # of the first row
    rows: NDArray[Any]  # board: ECG, GSR and flags. trigno: left and right


@dataclass(slots=True)
class Signal:
    """A stretch of one channel of a file, in mV or µS, on the file's own times."""

    t: float
    channel: str  # ecg, gsr, emg_left or emg_right
    rate: float
    times: Floats
    values: Floats


@dataclass(slots=True)
class Detections:
    """The blocks found in one picture."""

    t: float
    taken: float
    boxes: list[Box]


@dataclass(slots=True)
class Placement:
    """A block is let go. It stands, or it brings the tower down."""

    t: float
    layer: int
    offset_mm: float  # from the centre of its supports
    by: str = ""  # one of PLACERS, if known
    collapsed: bool = False


@dataclass(slots=True)
class Context:
    """The cabinet wrote some of its registers."""

    t: float
    values: dict[str, int]  # by the names in CONTEXT; −1 is unknown


@dataclass(slots=True)
class Phase:
    t: float
    phase: str
    task: str = ""
    difficulty: str = ""


@dataclass(slots=True)
class Rating:
    """A questionnaire's mean, 1–7 for trust. It is a label, which no estimate ever sees."""

    t: float
    score: float


@dataclass(slots=True)
class Pause:
    t: float
    paused: bool


@dataclass(slots=True)
class Tick:
    """Everything that had arrived by `t` has been fed. Only a tick makes the pipeline step."""

    t: float


Event = Stream | Samples | Signal | Detections | Placement | Context | Phase | Rating | Pause | Tick

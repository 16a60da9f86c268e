"""What goes into the pipeline. Every `t` is in seconds, on one monotonic clock."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.floating[Any]]
Box = tuple[float, float, float, float]  # x0, y0, x1, y1 in pixels, y down

# In the order of the phase register's values.
PHASES = ("none", "prep", "rest", "task", "questionnaire", "post")
# In the order of the cabinet's registers.
CONTEXT = ("step", "who", "tool_speed", "distance", "failures")
CONTEXT_S = 2.0  # how long what it wrote holds
PLACERS = ("person", "robot")
# Lengths are in widths across the eyes, and the head's two angles in radians.
EXPRESSIONS = ("brow_height", "brow_gap", "eyes_open", "mouth_open", "smile", "mouth_width", "yaw", "pitch")
JOINTS = ("head", "chest", "pelvis", "left_hand", "right_hand")


@dataclass(slots=True)
class Settings:
    """All that the pipeline takes from the site. A pipeline starts from one, and steps from its `t`."""

    t: float = 0.0
    inputs: tuple[
        str, ...
    ] = ()  # what is wired up: ecg, gsr, emg, face, motion, and camera or a file's blocks
    cautious: int = 50
    advice: int = 100  # the last advice given before this start
    held: int = 100  # what was holding it down then
    record: tuple[float, ...] = ()  # the robot's until then
    block_mm: float = 40.0
    blocks: int = 10  # in a finished construction
    simulated: bool = False
    simulated_people: bool = False


@dataclass(slots=True)
class Stream:
    """A device begins to count its samples afresh."""

    t: float
    source: str  # board or trigno
    rate: float  # nominal; the device's clock may be off
    mv_per_count: float
    started: str = "software"  # or, for Trigno, by the board's trigger
    gsr_open: float = 0.5  # the Grove module's reading with no skin on it, as a share of full scale
    gsr_gain: float = 1.0


@dataclass(slots=True)
class Delay:
    """This stream's samples were taken so much before they could have arrived, as the trigger showed."""

    t: float
    source: str
    seconds: float


@dataclass(slots=True)
class Gap:
    """A source is back, and so many seconds of it are missing. For the record."""

    t: float
    source: str
    seconds: float


@dataclass(slots=True)
class Charge:
    """The battery's. For the record."""

    t: float
    percent: float
    volts: float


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
class Frame:
    """The tower camera is working, and has nothing new to say."""

    t: float
    taken: float


@dataclass(slots=True)
class Sighting:
    """One block in one picture."""

    box: Box  # around all of it, in pixels
    face: Box  # its front, as measured: in pixels, or in millimetres with a calibration
    lean: float = 0.0  # of what is upright there, as x for each y
    state: str = "still"  # or moving, held, or aside: outside the site's zone
    still_s: float = 0.0


@dataclass(slots=True)
class Detections:
    """The blocks found in one picture."""

    t: float
    taken: float
    blocks: list[Sighting]
    # Faces that were there and have truly gone, not merely out of sight. Photographs cannot tell.
    vacated: list[Box] | None = None
    metric: bool = False  # the calibration holds
    bumped: bool = False  # the whole picture has just moved
    calibrated: bool = False

    def __post_init__(self) -> None:
        self.blocks = [Sighting(**each) if isinstance(each, dict) else each for each in self.blocks]


@dataclass(slots=True)
class Correction:
    """The experimenter's word on the construction, over the camera's."""

    t: float
    action: str  # add, collapse, remove or change
    number: int = 0  # of the placement to remove or change
    layer: int = 1
    offset_mm: float = 0.0
    by: str = ""


@dataclass(slots=True)
class Crop:
    """The construction just after a placement, where the study asks for that."""

    t: float
    jpeg: str  # in base64


@dataclass(slots=True)
class Placement:
    """A block is let go. It stands, or it brings the tower down."""

    t: float
    layer: int
    offset_mm: float  # from the centre of its supports
    by: str = ""  # one of PLACERS, if known
    collapsed: bool = False
    number: int = 0  # in its construction, if known; 1 begins a new one
    box: Box | None = None  # its face
    corrected: bool = False


@dataclass(slots=True)
class Face:
    t: float
    taken: float
    values: list[float]  # by EXPRESSIONS; none unless there was one face in view
    jpeg: str = ""  # aligned, in base64, where a study asks for it and the person agrees


@dataclass(slots=True)
class Pose:
    t: float
    taken: float
    joints: list[float]  # x, y and z of each of JOINTS, in metres from the robot, z up; none if hidden
    # From a suit: for each of its 23 segments, the sizes of velocity and acceleration, linear and angular.
    magnitudes: list[float] = field(default_factory=list)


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
    shift: bool = False  # ordinary work, and no study: advice may follow trust


@dataclass(slots=True)
class Rating:
    """A questionnaire's answers and their mean. It is a label, which no estimate ever sees."""

    t: float  # when what it rates had ended
    score: float
    kind: str = "trust"  # or workload
    items: dict[str, float] = field(default_factory=dict)
    task: str = ""  # if known
    step: int = 0  # from 1, if known. For workload, 1 is before the task and 2 after
    collapsed: bool = False  # the step ended so, by the camera or by the experimenter


@dataclass(slots=True)
class Beat:
    """A heartbeat that a file lists, from a pulse sensor say."""

    t: float


@dataclass(slots=True)
class Retraction:
    """The rating of this kind, task and step no longer holds."""

    t: float
    kind: str
    task: str
    step: int


@dataclass(slots=True)
class Milestone:
    """What was done in a session, for the record: consent, undo, abort and the like."""

    t: float
    what: str
    detail: str = ""


@dataclass(slots=True)
class Sent:
    """An estimate, as its JSON line. It is recorded beside the input, and is none."""

    t: float
    line: str


@dataclass(slots=True)
class Baseline:
    """The operator's features at rest, by name, from before a restart. With none, a rest gives them."""

    t: float
    values: dict[str, float]


@dataclass(slots=True)
class Head:
    """The fitted part of the operator's profile."""

    t: float
    weights: list[float]
    calibrated: bool


@dataclass(slots=True)
class Pause:
    t: float
    paused: bool


@dataclass(slots=True)
class Tick:
    """Everything that had arrived by `t` has been fed. Only a tick makes the pipeline step."""

    t: float


# Those that wait for the step which they precede.
Happening = (
    Face | Pose | Frame | Detections | Correction | Placement | Context | Phase | Pause | Beat | Baseline
)
Note = Rating | Retraction | Milestone | Gap | Charge | Crop | Sent  # which the pipeline passes over
Event = Stream | Delay | Samples | Signal | Happening | Tick | Head | Note

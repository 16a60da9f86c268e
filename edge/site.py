"""What is wired where, with each setting's default and limits. docs/deployment.md describes every key."""

import re
from dataclasses import MISSING, dataclass, field
from pathlib import Path
from typing import Any

from edge import protocol
from edge.models import shipped_for
from edge.protocol import Texts

PICAMERA = "picamera2"
DEFAULT_STATE = Path("~/.local/state/cotrust").expanduser()
PERSON_MODELS = "models/person"  # in the state folder


def _key(kind: Any, default: Any = MISSING, allowed: Any = None) -> Any:
    """`allowed` is the lowest and highest number, or a list of choices."""
    return field(default=default, metadata={"kind": kind, "allowed": allowed})


@dataclass(frozen=True)
class BoardSite:
    port: Path = _key(Path)


@dataclass(frozen=True)
class TrignoSite:
    host: str = _key(str)
    command_port: int = _key(int, 50040, (1, 65535))
    emg_port: int = _key(int, 50043, (1, 65535))
    left: int = _key(int, 1, (1, 16))
    right: int = _key(int, 2, (1, 16))
    first_column: int | None = _key(int, None, (0, 1))


@dataclass(frozen=True)
class CameraSite:
    source: Path | str = _key(Path, PICAMERA, [PICAMERA])
    number: int = _key(int, 0, (0, 9))
    fps: float = _key(float, 10.0, (5, 30))
    block_mm: float = _key(float, 40.0, (1, 1000))
    detector: Path | None = _key(Path, None)
    # The part of the picture in which the construction stands, in shares of its width.
    left: float = _key(float, 0.0, (0, 1))
    right: float = _key(float, 1.0, (0, 1))


@dataclass(frozen=True)
class PersonSite:
    source: Path | str = _key(Path, PICAMERA, [PICAMERA])
    number: int = _key(int, 0, (0, 9))
    fps: float = _key(float, 5.0, (5, 30))
    pose: bool = _key(bool, True)
    face: bool = _key(bool, False)
    fov: float | None = _key(float, None, (20, 140))
    robot_x: float = _key(float, 0.0, (-20, 20))
    robot_y: float = _key(float, 0.0, (-20, 20))
    models: Path | None = _key(Path, None)


@dataclass(frozen=True)
class XsensSite:
    host: str = _key(str)
    listen: str = _key(str, "0.0.0.0")
    port: int = _key(int, 9763, (1, 65535))
    robot_x: float = _key(float, 1.0, (-100, 100))
    robot_y: float = _key(float, 0.0, (-100, 100))


@dataclass(frozen=True)
class BatterySite:
    gauge: str = _key(str, MISSING, ["max1704x", "ina219"])
    bus: Path = _key(Path, Path("/dev/i2c-1"))
    address: int | None = _key(int, None, (0x08, 0x77))
    cells: int = _key(int, 1, (1, 6))
    shutdown_percent: float = _key(float, 8.0, (0, 50))


@dataclass(frozen=True)
class TrustSite:
    bundle: Path | None = _key(Path, None)
    cautious_speed: int = _key(int, 50, (0, 100))


@dataclass(frozen=True)
class CabinetSite:
    port: Path = _key(Path)
    protocol: str = _key(str, "modbus", ["modbus", "lines"])
    baud: int = _key(int, 115200, (1200, 1_000_000))
    parity: str = _key(str, "none", ["none", "even", "odd"])
    station: int = _key(int, 1, (1, 247))
    base: int = _key(int, 0x1000, (0, 0xFFE0))


@dataclass(frozen=True)
class RecordingSite:
    folder: Path | None = _key(Path, None)
    keep_days: float | None = _key(float, None, (1, 36500))


@dataclass(frozen=True)
class DashboardSite:
    listen: str = _key(str, "127.0.0.1")
    port: int = _key(int, 8750, (0, 65535))
    name: str | None = _key(str, None)
    tls: bool = _key(bool, False)
    certificate: Path | None = _key(Path, None)
    key: Path | None = _key(Path, None)


@dataclass(frozen=True)
class StudySite:
    blocks: int = _key(int, 10, (1, 100))
    rest_s: float = _key(float, 120.0, (1, 3600))
    post_s: float = _key(float, 60.0, (1, 3600))
    step_s: float = _key(float, 60.0, (1, 3600))
    crops: bool = _key(bool, False)
    face_crops: bool = _key(bool, False)
    shuffle: bool = _key(bool, True)
    consent: str = _key(str, protocol.CONSENT)
    tasks: Texts = _key(Texts, protocol.TASKS)
    views: Texts = _key(Texts, protocol.VIEWS)
    targets: Texts = _key(Texts, protocol.TARGETS)
    trust_items: Texts = _key(Texts, protocol.TRUST_ITEMS)
    workload_items: Texts = _key(Texts, protocol.WORKLOAD_ITEMS)

    def view(self, task: str) -> str:
        """How the cameras' feeds are shown in it: one of protocol.SHOWN."""
        return _of(self.views, task).lower() or "hidden"

    def target(self, task: str) -> list[int]:
        """The blocks in each layer of what is to be built, from the table up, as far as the task goes."""
        counts = [int(count) for count in re.findall(r"\d+", _of(self.targets, task))]
        lefts = (self.blocks - sum(counts[:layer]) for layer in range(len(counts)))
        return [min(count, left) for count, left in zip(counts, lefts, strict=True) if left > 0]

    @property
    def consent_text(self) -> str:
        kept = [protocol.CROPS] * self.crops + [protocol.FACE_CROPS] * self.face_crops
        return self.consent.replace(protocol.NO_PICTURES, " ".join(kept) or protocol.NO_PICTURES)


def _of(texts: Texts, task: str) -> str:
    return next((text for name, text in texts if name.lower() == task.lower()), "")


@dataclass(frozen=True)
class Site:
    cabinet: CabinetSite = _key(CabinetSite)
    board: BoardSite | None = _key(BoardSite, None)
    trigno: TrignoSite | None = _key(TrignoSite, None)
    camera: CameraSite | None = _key(CameraSite, None)
    hand_camera: CameraSite | None = _key(CameraSite, None)
    person_camera: PersonSite | None = _key(PersonSite, None)
    xsens: XsensSite | None = _key(XsensSite, None)
    battery: BatterySite | None = _key(BatterySite, None)
    trust: TrustSite = _key(TrustSite, TrustSite())
    state: Path = _key(Path, DEFAULT_STATE)
    # True is the virtual cell with its simulated person; "devices" is the cell playing a recording.
    simulated: bool | str = _key(bool, False, ["devices"])
    recording: RecordingSite = _key(RecordingSite, RecordingSite())
    dashboard: DashboardSite = _key(DashboardSite, DashboardSite())
    study: StudySite = _key(StudySite, StudySite())

    @property
    def inputs(self) -> tuple[str, ...]:
        wired = {"ecg": self.board, "gsr": self.board, "emg": self.trigno, "camera": self.tower_camera}
        person = self.person_camera
        seen = {"face": person and person.face, "motion": self.xsens or (person and person.pose)}
        return tuple(name for name, section in {**wired, **seen}.items() if section)

    @property
    def person_models(self) -> Path:
        return (self.person_camera and self.person_camera.models) or self.state / PERSON_MODELS

    @property
    def tower_camera(self) -> CameraSite | None:
        return self.camera or self.hand_camera

    def named_bundle(self, kind: str) -> Path | None:
        return (
            self.trust.bundle
            if kind == "trust"
            else self.tower_camera.detector
            if self.tower_camera
            else None
        )

    def pushed_bundle(self, kind: str) -> Path:
        return self.state / "models" / kind

    def bundle(self, kind: str) -> Path | None:
        """The `trust` or `detector` bundle to use. None is the usual shipped one."""
        shipped = shipped_for(self.inputs) if kind == "trust" else None
        return self.named_bundle(kind) or (
            pushed if (pushed := self.pushed_bundle(kind)).exists() else shipped
        )

    @property
    def recordings(self) -> Path:
        return self.recording.folder or self.state / "recordings"

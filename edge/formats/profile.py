"""An operator's profile: their fitted head and its scores, for one bundle."""

import hashlib
import json
from contextlib import suppress
from dataclasses import asdict, dataclass
from pathlib import Path

from edge.disk import replace_file
from edge.errors import UserError
from edge.names import person_key

FORMAT = 1
FOLDER = "profiles"  # in the state folder
SUFFIX = ".profile"


@dataclass(frozen=True)
class Profile:
    operator: str
    bundle: str  # the hash of the model whose embedding it reads
    head: list[float]
    calibrated: bool
    scores: dict[str, float]
    ratings: list[str]  # a hash of each that it was fitted to


def path_of(folder: Path, operator: str, bundle: str) -> Path:
    """Not by their code, which may hold anything. Their profile for another bundle keeps its place."""
    first = folder / (hashlib.sha256(person_key(operator).encode()).hexdigest()[:16] + SUFFIX)
    further = first.with_stem(f"{first.stem}-{bundle[:12]}")
    return further if further.exists() or (first.exists() and read_profile(first).bundle != bundle) else first


def read_profile(path: Path) -> Profile:
    try:
        saved = json.loads(path.read_bytes())
        if saved.pop("format") != FORMAT:
            raise UserError(f"{path} is a profile of another format; upgrade cotrust")
        profile = Profile(**saved | {"head": [float(weight) for weight in saved["head"]]})
        person_key(profile.operator)
    except (ValueError, KeyError, TypeError, AttributeError):
        raise UserError(
            f"the profile {path} is damaged; delete it, and run cotrust calibrate operator"
        ) from None
    return profile


def profiles_in(folder: Path) -> list[Profile]:
    found = []
    for path in sorted(folder.glob(f"*{SUFFIX}")):
        with suppress(UserError, OSError):  # its operator goes without, and calibrating names it
            found.append(read_profile(path))
    return found


def write_profile(folder: Path, profile: Profile) -> Path:
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    replace_file(
        path := path_of(folder, profile.operator, profile.bundle),
        json.dumps({"format": FORMAT, **asdict(profile)}).encode(),
    )
    return path

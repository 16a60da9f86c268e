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
    """Not by their code, which may hold anything."""
    return folder / f"{hashlib.sha256(person_key(operator).encode()).hexdigest()[:16]}-{bundle[:12]}{SUFFIX}"


def read_profile(path: Path) -> Profile:
    try:
        saved = json.loads(path.read_bytes())
        if saved.pop("format") != FORMAT:
            raise UserError(f"{path} is a profile of another format; upgrade cotrust")
        profile = Profile(**saved | {"head": [float(weight) for weight in saved["head"]]})
        person_key(profile.operator)
    except (ValueError, KeyError, TypeError, AttributeError, OverflowError):
        raise UserError(
            f"the profile {path} is damaged; delete it, and run cotrust calibrate operator"
        ) from None
    return profile


def profiles_in(folder: Path) -> dict[Path, Profile]:
    found = {}
    for path in sorted(folder.glob(f"*{SUFFIX}")):
        with suppress(UserError, OSError):  # its operator goes without, until they are calibrated again
            found[path] = read_profile(path)
    return found


def theirs(profiles: dict[Path, Profile], operator: str, bundle: str) -> dict[Path, Profile]:
    """By what they hold, whatever they are named."""
    wanted = person_key(operator), bundle
    return {
        path: each for path, each in profiles.items() if (person_key(each.operator), each.bundle) == wanted
    }


def write_profile(folder: Path, profile: Profile) -> Path:
    """In place of that operator's for that bundle."""
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    path = path_of(folder, profile.operator, profile.bundle)
    replace_file(path, json.dumps({"format": FORMAT, **asdict(profile)}).encode())
    for other in theirs(profiles_in(folder), profile.operator, profile.bundle).keys() - {path}:
        other.unlink()
    return path

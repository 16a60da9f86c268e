"""Finds and deletes all that is held on one person."""

import html
import json
import re
import time
from contextlib import closing, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from edge import bundle, control
from edge.disk import replace_file
from edge.errors import UserError
from edge.formats import csv_folder, mcap_reader, profile
from edge.formats.table import Table
from edge.names import person_key
from edge.state import SESSION, StateFolder
from edge.study import session as sessions

_ENDED_S = 30.0


@dataclass
class Held:
    files: list[Path] = field(default_factory=list)
    session: bool = False  # the open one is theirs
    bundles: list[Path] = field(default_factory=list)
    left: list[Path] = field(default_factory=list)  # not ours to delete, or unreadable


def find(operator: str, places: list[Path], state: Path) -> Held:
    held, person = Held(), person_key(operator)

    def among(operators: list[str]) -> bool:
        return person in map(person_key, operators)

    # Hidden files too: a draft that a power cut left is still a recording.
    for path in sorted({path for place in places for path in (place, *place.rglob("*"))}):
        try:
            if path.suffix.lower() == mcap_reader.SUFFIX and path.is_file():
                theirs = [file for file in (mcap_reader.corrections_of(path), path) if file.exists()]
                held.files += theirs * among([mcap_reader.read_about(path).operator])
            elif path.is_dir() and _is_csv_folder(path) and among([csv_folder.read_about(path).operator]):
                for file in sorted(path.iterdir()):
                    (held.files if file.name.lower() in csv_folder.FILES else held.left).append(file)
            elif path.name == bundle.MANIFEST and (manifest := _manifest(path)):
                held.bundles += [path.parent] * among(manifest["trained_on"]["operators"])
            elif path.suffix == ".html" and (report := _report(path)) and among(report["operators"]):
                held.files += [file for file in (path, path.with_name(report["table"])) if file.exists()]
            elif (path.suffix == profile.SUFFIX and among([profile.read_profile(path).operator])) or (
                path.suffix == ".csv" and among(_in_report_table(path))
            ):
                held.files.append(path)
        except UserError:
            held.left.append(path)
    held.files = list(dict.fromkeys(held.files))
    held.session = _in_session(operator, state)
    return held


def erase(held: Held, operator: str, state: Path) -> None:
    if held.session and control.ask(state, forget=operator):
        # The service writes this file after all that it had to record.
        deadline = time.monotonic() + _ENDED_S
        while _in_session(operator, state):
            if time.monotonic() > deadline:
                raise UserError(
                    "the service has not ended their session yet; check its disk, and run this again"
                )
            time.sleep(0.05)
    elif held.session:
        with closing(StateFolder(state)):
            paused, _ = sessions.load(state / SESSION)
            replace_file(state / SESSION, sessions.dump(paused, None))
    # A CSV folder's meta.json goes last, so that a run which is cut short can be run again.
    for path in sorted(held.files, key=lambda path: path.name.lower() == csv_folder.META):
        if path.is_symlink():
            path.resolve().unlink(missing_ok=True)
        path.unlink(missing_ok=True)
    for folder in {path.parent for path in held.files if path.name.lower() in csv_folder.FILES}:
        with suppress(OSError):  # it holds something else
            folder.rmdir()


def _in_session(operator: str, state: Path) -> bool:
    _, session = sessions.load(state / SESSION)
    return bool(session and person_key(session.operator) == person_key(operator))


def _is_csv_folder(folder: Path) -> bool:
    return any(path.name.lower() in csv_folder.FILES for path in folder.iterdir())


def _manifest(path: Path) -> dict[str, dict[str, list[str]]] | None:
    with suppress(ValueError):
        if isinstance(manifest := json.loads(path.read_bytes()), dict) and manifest.get("kind") in (
            "trust",
            "fusion",
        ):
            return manifest
    return None


def _in_report_table(path: Path) -> list[str]:
    with path.open(encoding="utf-8-sig", errors="replace") as file:
        if not file.readline(100).startswith("operator,recording,origin,task,"):
            return []
    return [
        csv_folder.unguarded(cells["operator"]) for _, cells in Table.with_columns(path, "operator").records()
    ]


def _report(path: Path) -> dict[str, Any] | None:
    """What one of our reports says of itself."""
    with path.open(encoding="utf-8", errors="replace") as file:
        found = re.search(r'<meta name="cotrust-report" content="([^"]*)"', file.read(1 << 17))
    return json.loads(html.unescape(found[1])) if found else None

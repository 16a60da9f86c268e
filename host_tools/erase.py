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
from edge.formats import csv_folder, csv_marks, mcap_file, profile
from edge.formats.paths import SUFFIX, corrections_of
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
    paths = sorted({path for place in places for path in (place, *place.rglob("*"))})
    for path in paths:
        try:
            if path.suffix.lower() == SUFFIX and path.is_file():
                if among([mcap_file.read_about(path).operator]):
                    held.files += [file for file in (corrections_of(path), path) if file.exists()]
            elif path.is_dir() and _is_csv_folder(path) and among([csv_folder.read_about(path).operator]):
                for file in sorted(path.iterdir()):
                    (held.files if file.name.lower() in csv_folder.FILES else held.left).append(file)
            elif path.name == bundle.MANIFEST and (manifest := _manifest(path)):
                if among(manifest["trained_on"]["operators"]):
                    held.bundles.append(path.parent)
            elif path.suffix == ".html" and (report := _report(path)) and among(report["operators"]):
                held.files.append(path)
                # A spreadsheet may have saved it in another form. A later report may have taken its name.
                if (table := path.with_name(report["table"])).is_file() and not _in_report_table(table):
                    held.files.append(table)
            elif (path.suffix == profile.SUFFIX and among([profile.read_profile(path).operator])) or (
                path.suffix == ".csv" and among(_in_report_table(path))
            ):
                held.files.append(path)
            elif path.is_file() and among([path.name.partition(".")[0]]):
                held.left.append(path)  # another tool's, as convert would read it
        except UserError:
            held.left.append(path)
    _follow_links(held, paths)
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
        path.unlink(missing_ok=True)
    for folder in {path.parent for path in held.files if path.name.lower() in csv_folder.FILES}:
        with suppress(OSError):  # it holds something else
            folder.rmdir()


def _follow_links(held: Held, paths: list[Path]) -> None:
    """What their links point to goes too, unless somebody else's recording has it as well."""
    theirs = set(held.files)
    shared = {
        path.resolve() for path in paths if path.name.lower() in csv_folder.FILES and path not in theirs
    }
    targets = [path.resolve() for path in held.files if path.is_symlink()]
    held.files = list(dict.fromkeys([*(path for path in targets if path not in shared), *held.files]))
    held.left = [
        path
        for path in dict.fromkeys([*held.left, *(path for path in targets if path in shared)])
        if path not in held.files
    ]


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
        csv_marks.unguarded(cells["operator"]) for _, cells in Table.with_columns(path, "operator").records()
    ]


def _report(path: Path) -> dict[str, Any] | None:
    """What one of our reports says of itself."""
    with path.open(encoding="utf-8", errors="replace") as file:
        found = re.search(r'<meta name="cotrust-report" content="([^"]*)"', file.read(1 << 17))
    return json.loads(html.unescape(found[1])) if found else None

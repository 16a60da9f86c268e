"""A study: a folder of recordings of either kind, with each session's parts joined."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path

from edge import events as ev
from edge.errors import UserError
from edge.formats import csv_folder, mcap_file, mcap_reader
from edge.formats.paths import SUFFIX, is_our_session
from edge.formats.recording import About, Mark, Pieces, Recording, Run, Streamed, moved
from edge.link import log
from edge.names import person_key


@dataclass
class Joined(Recording):
    """A session that went on through restarts of the service, on the session's own clock."""

    parts: list[Recording] = field(default_factory=list)

    def runs(self, stride: int = 1, corrected: bool = False) -> Iterator[Run]:
        for part in self.parts:
            for run in part.runs(stride, corrected):
                yield run._replace(shift=part.about.shift)

    def estimates(self) -> Iterator[tuple[float, str]]:
        return ((t + part.about.shift, line) for part in self.parts for t, line in part.estimates())


def paths_in(folder: Path) -> list[Path]:
    """Every recording in or under a folder."""
    found = [folder, *sorted(folder.rglob("*"))]
    # A hidden one is a draft, or a copy that a file manager left.
    found = [
        path for path in found if not any(part.startswith(".") for part in path.relative_to(folder).parts)
    ]
    return [path for path in found if path.suffix.lower() == SUFFIX or csv_folder.is_recording(path)]


def read_about(path: Path) -> About:
    return csv_folder.read_about(path) if path.is_dir() else mcap_file.read_about(path)


def read_one(path: Path) -> Recording:
    return csv_folder.read(path) if path.is_dir() else mcap_reader.read(path)


def read_study(folder: Path) -> tuple[list[Recording], list[Recording]]:
    """The sessions that count, and the pilots."""
    if not folder.is_dir():
        raise UserError(
            f"{folder} is not a folder; name a folder of recordings, as cotrust sim cohort writes"
        )
    _check_people(recordings := [read_one(path) for path in paths_in(folder)])
    sessions = join_parts(recordings)
    counted, pilots = ([each for each in sessions if each.about.pilot == pilot] for pilot in (False, True))
    if not counted:
        held = "only pilots" if pilots else "no recordings"
        raise UserError(f"{folder} holds {held}; give it an MCAP file or a CSV folder for each session")
    return counted, pilots


def _check_people(recordings: list[Recording]) -> None:
    """A folder's name stands in for its operator's. A wrong guess puts somebody on both sides of a split."""
    guessed = [
        each
        for each in recordings
        if each.about.origin == "people"
        and each.path.is_dir()
        and not csv_folder.read_meta(each.path).get("operator")
    ]
    first: dict[str, Recording] = {}
    for each in guessed:
        if (other := first.setdefault(person_key(each.about.operator), each)) is not each:
            raise UserError(
                f"{other.path} and {each.path} have one name, and may be of one person or of two; "
                "give each its operator in meta.json"
            )
    if guessed:
        log.warning("with no operator in meta.json, each of these is a person: %s", ", ".join(first))


def join_parts(recordings: list[Recording]) -> list[Recording]:
    sessions: dict[object, dict[int, Recording]] = {}
    for recording in recordings:
        name = recording.about.session
        # Ours are unique. One that somebody typed, such as 1, may be everybody's.
        key = name if is_our_session(name) else (person_key(recording.about.operator), name)
        parts = sessions.setdefault(key if name else id(recording), {})
        twin = parts.setdefault(recording.about.part, recording)
        if twin is not recording:
            # Of two copies, one may have been taken while the session was still going on.
            short, parts[recording.about.part] = sorted((recording, twin), key=_size)
            log.warning("%s is left out, as a copy of %s", short.path, parts[recording.about.part].path)
    for parts in sessions.values():
        if 0 in parts and len(parts) > 1:
            log.warning("%s is left out, as a copy of %s", parts.pop(0).path, parts[min(parts)].path)
    return [_join([parts[number] for number in sorted(parts)]) for parts in sessions.values()]


def _size(recording: Recording) -> int:
    path = recording.path
    return sum(file.stat().st_size for file in (path.iterdir() if path.is_dir() else [path]))


def _join(parts: list[Recording]) -> Recording:
    first, last = parts[0], parts[-1]
    if first is last:
        return first
    # Each part begins by restating the ratings that hold, so the last has them all.
    marks: list[Mark] = [
        replace(mark, t=mark.t + part.about.shift)
        for part in parts
        for mark in part.marks
        if part is last or not isinstance(mark, ev.Rating)
    ]
    inputs = {
        role: replace(channel, read=partial(_read, parts, role))
        for part in parts
        for role, channel in part.inputs.items()
    }
    return Joined(
        first.path,
        list(inputs.values()),
        inputs,
        sorted(marks, key=lambda mark: mark.t),
        first.start + first.about.shift,
        any(part.has_blocks for part in parts),
        replace(last.about, started=first.about.started, part=0, shift=0.0),
        [f"part {part.about.part}: {note}" for part in parts for note in part.notes],
        {kind: partial(_stream, parts, kind) for part in parts for kind in part.streams},
        parts,
    )


def _stream(parts: list[Recording], kind: str) -> Iterator[Streamed]:
    for part in parts:
        if kind in part.streams:
            yield from moved(part.streams[kind], part.about.shift)


def _read(parts: list[Recording], role: str) -> Pieces:
    for part in parts:
        if role in part.inputs:
            for times, values in part.inputs[role].read():
                yield times + part.about.shift, values

"""Opens recordings in any format that cotrust reads."""

from dataclasses import replace
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import Any

from edge.errors import UserError
from edge.formats import csv_folder, study, table
from edge.formats.paths import SUFFIX
from edge.formats.recording import About, Channel, Pieces, Recording, moved
from edge.formats.timing import start_of
from edge.link import log
from host_tools.formats import delsys, mvnx, plain_table
from host_tools.formats.channels import Choices, choose

_FORMATS = (
    "name an MCAP file, a CSV folder, a WFDB header, an EDF, BDF, XDF or MVNX file, or a table of numbers"
)
# Imported only when they are needed, since each brings a library.
_READERS = {".hea": "wfdb_record", ".edf": "edf", ".bdf": "edf", ".xdf": "xdf", ".xdfz": "xdf"}


def open_recordings(paths: list[Path], choices: Choices) -> list[Recording]:
    """Ready to play. A study's folder gives all of its sessions, and a session's parts are joined.

    Files that each hold different sensors are one recording, starting together.
    """
    paths = [each for path in paths for each in (study.paths_in(path) if path.is_dir() else []) or [path]]
    recordings = [look_into(path, choices, strict=True, among=len(paths) > 1) for path in paths]
    if unknown := [name for _, name in choices.channels if not any(_has(each, name) for each in recordings)]:
        raise UserError(f"none of the files has a channel {unknown[0]!r}; cotrust info lists their channels")
    for recording in recordings:
        if not recording.inputs and not (recording.has_blocks or recording.marks or recording.streams):
            names = ", ".join(repr(channel.name) for channel in recording.channels)
            masked = [note for note in recording.notes if " is masked" in note]
            why = masked[0] if masked else f"name one of {names} with --channel, as in ecg=NAME"
            raise UserError(f"{recording.path} has no usable ECG, GSR or EMG; {why}")
        for note in recording.notes:
            log.warning("%s: %s", recording.path, note)
    roles = [role for recording in recordings for role in (*recording.inputs, *recording.streams)]
    if len(recordings) > 1 and len(set(roles)) == len(roles) and not any(map(_is_ours, paths)):
        return [_merged(recordings)]
    return study.join_parts(recordings)


def open_recording(path: Path, choices: Choices) -> Recording:
    first, *others = open_recordings([path], choices)
    if others:
        raise UserError(f"{path} holds {1 + len(others)} sessions; name one of them")
    return first


def look_into(path: Path, choices: Choices, strict: bool = False, among: bool = False) -> Recording:
    """Unless `strict`, what is open is a note, not an error. `among` others it may lack a named channel."""
    if _is_ours(path):
        if choices != Choices() and not among:
            raise UserError(
                f"{path} fixes its own channels, rates and units; leave out --channel, --rate and --unit"
            )
        return study.read_one(path)

    if path.suffix.lower() == mvnx.SUFFIX and path.is_file():
        return mvnx.read(path, choices.robot)
    notes: list[str] = []
    channels = _distinct(_foreign_channels(path, choices.rate, notes))
    if among:
        names = {channel.name.casefold() for channel in channels}
        choices = replace(
            choices, channels=[pair for pair in choices.channels if pair[1].casefold() in names]
        )
    try:
        inputs = choose(path, channels, choices, notes)
    except UserError as error:
        if strict or choices.channels:
            raise
        inputs = {}
        notes.append(str(error).removeprefix(str(path)).lstrip(": "))
    about = About(path.name.partition(".")[0])
    return Recording(path, channels, inputs, start=start_of(list(inputs.values())), about=about, notes=notes)


def _is_ours(path: Path) -> bool:
    return path.is_dir() or (path.suffix.lower() == SUFFIX and path.exists())


def _has(recording: Recording, name: str) -> bool:
    return any(channel.name.casefold() == name.casefold() for channel in recording.channels)


def _foreign_channels(path: Path, rate: float | None, notes: list[str]) -> list[Channel]:
    headers = [Path(f"{path}.hea"), *([path.with_suffix(".hea")] if path.suffix == ".dat" else [])]
    path = next((header for header in headers if header.is_file()), path)
    if not path.exists():
        raise UserError(f"{path} does not exist; {_FORMATS}")
    if reader := _READERS.get(path.suffix.lower()):
        channels = import_module(f"host_tools.formats.{reader}").channels_of(path)
    elif not (channels := delsys.channels_of(path, head := table.head(path))):
        if not (channels := plain_table.channels_of(path, head, rate, notes)):
            inside = f"name its folder, {path.parent}" if csv_folder.is_recording(path.parent) else _FORMATS
            raise UserError(f"{path} is in no format that cotrust reads; {inside}")
        return channels
    if rate:
        notes.append("--rate is not used, since the file states its own rates")
    return channels


def _distinct(channels: list[Channel]) -> list[Channel]:
    """With names by which --channel can tell them apart."""
    names = [channel.name.casefold() for channel in channels]
    return [
        replace(channel, name=f"{channel.name} #{names[: at + 1].count(name)}")
        if names.count(name) > 1
        else channel
        for at, (channel, name) in enumerate(zip(channels, names, strict=True))
    ]


def _merged(recordings: list[Recording]) -> Recording:
    log.warning(
        "the files hold different sensors, and are taken as one recording in which all start together"
    )
    inputs = {
        role: replace(channel, read=partial(from_zero, channel, recording.start))
        for recording in recordings
        for role, channel in recording.inputs.items()
    }
    streams: dict[str, Any] = {
        kind: partial(moved, read, -each.start) for each in recordings for kind, read in each.streams.items()
    }
    return Recording(
        recordings[0].path, list(inputs.values()), inputs, about=recordings[0].about, streams=streams
    )


def from_zero(channel: Channel, start: float) -> Pieces:
    return ((times - start, values) for times, values in channel.read())

"""Opens a recording in any format that cotrust reads."""

from pathlib import Path

from edge.errors import UserError
from edge.formats import csv_folder
from edge.formats.recording import Channel, Recording
from edge.link import log
from host_tools.formats.channels import Choices, choose

_FORMATS = "name a CSV folder, or a WFDB record's .hea file"


def open_recording(path: Path, choices: Choices) -> Recording:
    """Ready to play. What had to be assumed or left out is logged."""
    recording = look_into(path, choices, strict=True)
    if not recording.inputs and not recording.has_blocks:
        names = ", ".join(repr(channel.name) for channel in recording.channels)
        why = (
            recording.notes[-1] if recording.notes else f"name one of {names} with --channel, as in ecg=NAME"
        )
        raise UserError(f"{path} has no usable ECG, GSR or EMG; {why}")
    for note in recording.notes:
        log.warning("%s: %s", path, note)
    return recording


def look_into(path: Path, choices: Choices, strict: bool = False) -> Recording:
    """Unless `strict`, a channel or unit that is open is a note, not an error."""
    if path.is_dir():
        recording = csv_folder.read(path)
        if choices == Choices():
            return recording
        raise UserError(
            f"{path} is a CSV folder, whose channels and units are fixed; leave out --channel and --unit"
        )

    channels, notes = _foreign_channels(path), list[str]()
    try:
        inputs = choose(path, channels, choices, notes)
    except UserError as error:
        if strict or choices != Choices():
            raise
        inputs, notes = {}, [str(error)]
    return Recording(path, channels, inputs, operator=path.stem, notes=notes)


def _foreign_channels(path: Path) -> list[Channel]:
    headers = [Path(f"{path}.hea"), *([path.with_suffix(".hea")] if path.suffix in (".hea", ".dat") else [])]
    for header in headers:
        if header.is_file():
            from host_tools.formats.wfdb_record import channels_of

            return channels_of(header)
    if not path.exists():
        raise UserError(f"{path} does not exist; {_FORMATS}")
    if csv_folder.is_recording(path.parent) and path.suffix.lower() == ".csv":
        raise UserError(f"{path} is part of a CSV folder; name the folder, {path.parent}")
    raise UserError(f"{path} is in no format that cotrust reads; {_FORMATS}")

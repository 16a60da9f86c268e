"""cotrust convert"""

import shutil
from argparse import Namespace
from dataclasses import replace
from pathlib import Path

from tqdm import tqdm

from edge.errors import UserError
from edge.formats.mcap_reader import Stored
from edge.formats.paths import SUFFIX, corrections_of
from edge.link import log
from host_tools.folders import new_file, new_folder
from host_tools.formats.channels import Choices
from host_tools.formats.convert import write_folder, write_mcap
from host_tools.formats.files import open_recordings


def run(options: Namespace) -> None:
    out: Path = options.out
    one_file = out.suffix.lower() == SUFFIX
    with (new_file if one_file else new_folder)(out) as draft:
        recordings = open_recordings(options.files, Choices.of(options))
        if one_file and len(recordings) > 1:
            raise UserError(f"these are {len(recordings)} recordings; make --out a folder, and add --mcap")
        with tqdm(desc="converting", unit=" s of signal", unit_scale=True, delay=1, disable=None) as bar:
            for number, recording in enumerate(recordings, 1):
                given = {name: value for name in ("operator", "origin") if (value := getattr(options, name))}
                recording.about = replace(recording.about, **given)
                used = {channel.name for channel in recording.inputs.values()}
                if unused := [channel.name for channel in recording.channels if channel.name not in used]:
                    log.warning("%s: not carried over: %s", recording.path, ", ".join(unused))
                # Numbered, since two sessions may be of one name.
                name = f"{number:03}-{recording.path.resolve().name.partition('.')[0]}"
                if one_file or options.mcap:
                    write_mcap(
                        recording, path := draft if one_file else draft / f"{name}{SUFFIX}", bar.update
                    )
                    # Any other is written with its corrections in it.
                    if isinstance(recording, Stored) and (sheet := corrections_of(recording.path)).is_file():
                        with new_file(corrections_of(out if one_file else path)) as copy:
                            shutil.copyfile(sheet, copy)
                else:
                    (folder := draft / name if len(recordings) > 1 else draft).mkdir(exist_ok=True)
                    write_folder(recording, folder, bar.update)
    print(f"Wrote {len(recordings)} recording{'s' * (len(recordings) > 1)} to {out}")

"""EDF, EDF+ and BDF files."""

import sys
from functools import partial
from pathlib import Path

import numpy as np
import pyedflib

from edge.errors import UserError
from edge.formats.recording import Channel, Pieces
from edge.runtime import silenced
from host_tools.formats.channels import PIECE, kind_by_name


def channels_of(path: Path) -> list[Channel]:
    with _open(path) as file:
        return [
            Channel(
                about["label"],
                kind_by_name(about["label"]),
                rate,
                about["dimension"],
                partial(_read, path, at, rate, count),
            )
            for at, (about, rate, count) in enumerate(
                zip(
                    file.getSignalHeaders(),
                    file.getSampleFrequencies().tolist(),
                    file.getNSamples().tolist(),
                    strict=True,
                )
            )
        ]


def _read(path: Path, number: int, rate: float, count: int) -> Pieces:
    for first in range(0, count, PIECE):
        # Opened for each piece, because the library lets a file be open only once at a time.
        with _open(path) as file:
            values = file.readSignal(number, first, min(PIECE, count - first))
        yield (first + np.arange(len(values))) / rate, values


def _open(path: Path) -> pyedflib.EdfReader:
    try:
        with silenced(sys.__stdout__):  # where it prints half a line about a wrong size
            return pyedflib.EdfReader(str(path), annotations_mode=pyedflib.DO_NOT_READ_ANNOTATIONS)
    except OSError as error:
        cause = str(error).removeprefix(f"{path}: ")
        raise UserError(
            f"{path} cannot be read: {cause}; export it again, as one continuous EDF or BDF"
        ) from None

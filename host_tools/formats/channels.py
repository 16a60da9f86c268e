"""Which of a foreign file's channels are ECG, GSR and EMG, and what their units are worth."""

import re
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from edge.errors import UserError
from edge.formats.recording import MIN_RATE, UNITS, Channel, Pieces

_NAMES = {
    "ecg": r"(?<![a-z])(ecg|ekg)|^(lead )?(ml)?(i|ii|iii)$|^(av[rlf]|m?v[1-6]|mcl[1-6])$",
    "gsr": r"(?<![a-z])(gsr|eda)(?![a-z])|skin.?conduct|electrodermal",
    "emg": r"(?<![a-z])s?emg",
}
# Among several, the one most like our own sensors: a limb lead II, and electrodes on the fingers.
_PREFERRED = {"ecg": r"(?<![a-z])(ml)?ii$", "gsr": r"hand|finger|palm"}
_VOLTS = {"v": 1e3, "mv": 1.0, "uv": 1e-3, "nv": 1e-6}
_SIEMENS = {"s": 1e6, "ms": 1e3, "us": 1.0, "ns": 1e-3, "umho": 1.0, "microsiemens": 1.0}
_OHMS = {"ohm": 1e6, "kohm": 1e3}  # divided by the reading
_LIKELY_US = (0.5, 60.0)


@dataclass(frozen=True)
class Choices:
    """What the user said with --channel and --unit, as pairs of kind and text."""

    channels: list[tuple[str, str]] = field(default_factory=list)
    units: list[tuple[str, str]] = field(default_factory=list)


def kind_by_name(name: str) -> str | None:
    return next((kind for kind, pattern in _NAMES.items() if re.search(pattern, name.strip().lower())), None)


def choose(path: Path, channels: list[Channel], choices: Choices, notes: list[str]) -> dict[str, Channel]:
    """The pipeline's inputs, in mV and µS. What had to be assumed is added to `notes`."""
    inputs = {}
    for kind in UNITS:
        picked = [_named(path, channels, name) for wanted, name in choices.channels if wanted == kind]
        picked = picked or _guess(
            path, [channel for channel in channels if channel.kind == kind], kind, notes
        )
        roles = ["emg_left", "emg_right"] if kind == "emg" else [kind]
        if len(picked) > len(roles):
            raise UserError(f"--channel names {len(picked)} {kind} channels; name at most {len(roles)}")
        for role, channel in zip(roles, picked, strict=False):
            unit = dict(choices.units).get(kind, channel.unit)
            # A channel that is too slow gets masked, so its unit need not be settled.
            inputs[role] = (
                channel if channel.rate < MIN_RATE[kind] else _converted(path, channel, kind, unit, notes)
            )
    return inputs


def _named(path: Path, channels: list[Channel], name: str) -> Channel:
    for channel in channels:
        if channel.name.casefold() == name.casefold():
            return channel
    raise UserError(f"{path} has no channel {name!r}; name one of {_listed(channels)}")


def _guess(path: Path, found: list[Channel], kind: str, notes: list[str]) -> list[Channel]:
    if kind == "emg" and len(found) <= 2:
        return sorted(found, key=lambda channel: "right" in channel.name.lower())
    if len(found) <= 1:
        return found
    best = [channel for channel in found if re.search(_PREFERRED.get(kind, "$^"), channel.name.lower())]
    if len(best) != 1:
        raise UserError(
            f'{path} has {len(found)} {kind} channels, {_listed(found)}; pick with --channel "{kind}=NAME"'
        )
    notes.append(f"{kind} is {best[0].name!r}, of {_listed(found)}; --channel picks another")
    return best


def _converted(path: Path, channel: Channel, kind: str, unit: str, notes: list[str]) -> Channel:
    if not unit and kind == "gsr":
        values = next(channel.read())[1]
        if (known := values[np.isfinite(values)]).size and _LIKELY_US[0] < np.median(known) < _LIKELY_US[1]:
            unit = "uS"
            notes.append(
                f"{channel.name!r} has no unit and is read as µS, which its values fit; --unit says otherwise"
            )
    key = re.sub("[µμ]", "u", unit.strip().lower())
    scales = _SIEMENS | _OHMS if kind == "gsr" else _VOLTS
    if key not in scales:
        has = f"is in {unit!r}, which is no {kind} unit" if unit else "has no unit"
        raise UserError(f"{path}: {channel.name!r} {has}; give one, as in --unit {kind}={UNITS[kind]}")

    def read() -> Pieces:
        for times, values in channel.read():
            yield (
                times,
                scales[key] / np.where(values > 0, values, np.nan) if key in _OHMS else scales[key] * values,
            )

    return replace(channel, kind=kind, unit=UNITS[kind], read=read)


def _listed(channels: list[Channel]) -> str:
    return ", ".join(repr(channel.name) for channel in channels)

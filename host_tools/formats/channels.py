"""Which of a foreign file's channels are ECG, GSR and EMG, and what their units are worth."""

import re
from argparse import Namespace
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from edge.errors import UserError
from edge.formats.recording import MIN_RATE, UNITS, Channel, Pieces
from edge.formats.timing import rate_of

_NAMES = {
    "ecg": r"(?<![a-z])(ecg|ekg)|^(lead )?(ml)?(i|ii|iii)$|^(av[rlf]|m?v[1-6]|mcl[1-6])$",
    "gsr": r"(?<![a-z])(gsr|eda)(?![a-z])|skin.?conduct|electrodermal",
    "emg": r"(?<![a-z])s?emg",
}
# Among several, the one most like our own sensors: a limb lead II, and electrodes on the fingers.
_PREFERRED = {"ecg": r"(?<![a-z])(ml)?ii$", "gsr": r"hand|finger|palm"}
# What a unit is worth in mV, or in µS. A resistance divides its figure.
_VOLTS = {"v": 1e3, "mv": 1.0, "uv": 1e-3, "nv": 1e-6}
_SIEMENS = {"s": 1e6, "ms": 1e3, "us": 1.0, "ns": 1e-3}
_OHMS = {"ohm": 1e6, "kohm": 1e3, "mohm": 1.0}
_WORDS = {
    "micro": "u",
    "milli": "m",
    "nano": "n",
    "kilo": "k",
    "mega": "m",
    "volts?": "v",
    "siemens|mhos?": "s",
}
_WORDS |= {"ohms|ω": "ohm", "[µμ]": "u", r"[\s-]": ""}
# With no unit given, a GSR's level or another's swing in this range can only be µS or mV.
_LIKELY = {"gsr": (0.5, 60.0), "ecg": (0.1, 10.0), "emg": (0.02, 10.0)}

PIECE = 1 << 17  # samples that a reader hands over at a time


@dataclass(frozen=True)
class Choices:
    """The user's --channel and --unit, as pairs of kind and text, and their --rate and --robot."""

    channels: list[tuple[str, str]] = field(default_factory=list)
    units: list[tuple[str, str]] = field(default_factory=list)
    rate: float | None = None
    robot: tuple[float, float] | None = None

    @classmethod
    def of(cls, options: Namespace) -> "Choices":
        """A unit with no kind goes to those that it fits."""
        units = []
        for kind, unit in options.unit:
            kinds = [kind] if kind else [each for each in UNITS if _scale(each, unit)]
            if not kinds:
                raise UserError(
                    f"--unit {unit} is no unit that cotrust knows; give one such as mV, uV, uS or kOhm"
                )
            units += [(each, unit) for each in kinds]
        return cls(options.channel, units, options.rate, options.robot and tuple(options.robot))


def is_unit(text: str) -> bool:
    return any(_scale(kind, text) for kind in UNITS)


def _scale(kind: str, unit: str) -> tuple[float, bool] | None:
    """What one of these is worth, and whether it is a resistance. It may be a multiple, as in 0.5 uV."""
    found = re.fullmatch(r"\s*(\d*\.?\d+(?:e-?\d+)?)?\s*(.*)", unit.lower(), re.DOTALL)
    assert found
    times, key = float(found[1] or 1), found[2]
    for word, letter in _WORDS.items():
        key = re.sub(word, letter, key)
    scales = _SIEMENS | _OHMS if kind == "gsr" else _VOLTS
    if key not in scales or not times:
        return None
    return (scales[key] / times, True) if key in _OHMS else (scales[key] * times, False)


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
        if kind == "emg" and len(picked) == 1 and _side(picked[0]) > 0:
            roles.reverse()
        if len(picked) > len(roles):
            raise UserError(f"--channel names {len(picked)} {kind} channels; name at most {len(roles)}")
        for role, channel in zip(roles, picked, strict=False):
            unit = dict(choices.units).get(kind, channel.unit)
            if np.isnan(channel.rate):
                raise UserError(f"{path}: {channel.name!r} has no sample rate; give it, as in --rate 1000")
            # A channel that is too slow gets masked, so its unit need not be settled.
            slow = channel.rate < 0.99 * MIN_RATE[kind]
            inputs[role] = channel if slow else _converted(path, channel, kind, unit, notes)
    return inputs


def _side(channel: Channel) -> int:
    """−1 for left and 1 for right, if its name says."""
    words = set(re.split(r"[^a-z]+", channel.name.lower()))
    return bool(words & {"r", "rt", "right"}) - bool(words & {"l", "lt", "left"})


def _named(path: Path, channels: list[Channel], name: str) -> Channel:
    for channel in channels:
        if channel.name.casefold() == name.casefold():
            return channel
    raise UserError(f"{path} has no channel {name!r}; name one of {_listed(channels)}")


def _guess(path: Path, found: list[Channel], kind: str, notes: list[str]) -> list[Channel]:
    if kind == "emg" and len(found) <= 2:
        if len(found) == 2 and _side(found[0]) == _side(found[1]):
            notes.append(f"{found[0].name!r} is taken as the left EMG; --channel, twice, says otherwise")
        return sorted(found, key=_side)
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
    times, values = next(channel.read(), (np.empty(0), np.empty(0)))
    if not unit and len(known := values[np.isfinite(values)]):
        size = np.median(known) if kind == "gsr" else np.ptp(np.quantile(known, [0.002, 0.998]))
        if _LIKELY[kind][0] < size < _LIKELY[kind][1]:
            unit = UNITS[kind]
            notes.append(
                f"{channel.name!r} has no unit and is read as {unit}, which its values fit; "
                "--unit says otherwise"
            )
    if not (worth := _scale(kind, unit)):
        has = f"is in {unit!r}, which is no {kind} unit" if unit else "has no unit"
        example = (
            f'"{kind}=0.001 {UNITS[kind]}" for what one count is worth'
            if unit == "counts"
            else f"{kind}={UNITS[kind]}"
        )
        raise UserError(f"{path}: {channel.name!r} {has}; give one, as in --unit {example}")
    scale, resistance = worth

    def read() -> Pieces:
        for times, values in channel.read():
            yield times, scale / np.where(values > 0, values, np.nan) if resistance else scale * values

    # A stream may run well off the rate that it states.
    rate = rate_of(path, iter([(times, values)])) if len(times) > 100 else channel.rate
    return Channel(
        channel.name, kind, channel.rate if abs(rate / channel.rate - 1) < 0.001 else rate, UNITS[kind], read
    )


def _listed(channels: list[Channel]) -> str:
    return ", ".join(repr(channel.name) for channel in channels)

"""All that is known of the body at a step: its good windows, its last minute, and its rest baseline."""

from functools import cache
from math import log, nan

import numpy as np

from edge.events import Floats
from edge.signals import quality
from edge.signals.features import FEATURES, NAMES, Heart, Muscle, Skin

# A shorter rest is no baseline. These count measurements, which come about once a second.
_LEAST_REST = 15
_USUAL = 1800
_BASELINE_WORTH = 60
_NO_PULSE_S = 3.0


class Mean:
    """Of each feature, over the times that it was known. Past `most` of them, old ones fade."""

    def __init__(self, most: float = np.inf) -> None:
        self.count = np.zeros(len(NAMES))
        self._mean = np.zeros(len(NAMES))
        self._most = most

    def add(self, values: Floats) -> None:
        known = ~np.isnan(values)
        self.count = np.minimum(self.count + known, self._most)
        self._mean = self._mean + np.where(known, values - self._mean, 0) / np.maximum(self.count, 1)

    def values(self, least: int = 1) -> Floats:
        return np.where(self.count >= least, self._mean, nan)


class Body:
    def __init__(self) -> None:
        self.features: Floats = np.full(len(NAMES), nan)
        self.baseline: Floats | None = None
        self.usual: Floats = self.features  # their mean over the last half hour's work
        self.faults: dict[str, str] = {}
        self._heart, self._skin, self._muscle = Heart(), Skin(), Muscle()
        self._usual, self._rest = Mean(_USUAL), Mean()
        self._resting = False
        self._listed = -np.inf  # the last beat that a file gave

    def hear(self, beat: float) -> None:
        self._heart.add(beat)
        self._listed = beat

    def pulse(self, t: float) -> bool:
        """Whether a file's beats are standing in for ECG."""
        return t - self._listed < _NO_PULSE_S

    def set_baseline(self, values: dict[str, float]) -> None:
        """With none, the next rest gives it."""
        self.baseline = np.array([values.get(name, nan) for name in NAMES]) if values else None
        self._usual, self._rest = Mean(_USUAL), Mean()

    def gate(self, signals: dict[str, Floats]) -> dict[str, Floats]:
        self.faults = {
            name: fault for name, samples in signals.items() if (fault := quality.fault(name, samples))
        }
        if "gsr" in signals and self._skin.flat:
            self.faults.setdefault("gsr", "flat")
        return {name: samples for name, samples in signals.items() if name not in self.faults}

    def measure(
        self, t: float, signals: dict[str, Floats], beats: list[float], conduct: list[float], resting: bool
    ) -> None:
        """Take a second's step, on windows that `gate` has just seen. `beats` are new, and good or not."""
        # A flat line is still watched, to see it come alive.
        good = {name: samples for name, samples in signals.items() if self.faults.get(name, "flat") == "flat"}
        if "ecg" in good and not self.pulse(t):
            for beat in beats:
                self._heart.add(beat)
        self.features = np.array(
            [
                *(self._heart.measure(t) if "ecg" in good or self.pulse(t) else [nan] * 4),
                log(good["ecg"].std()) if "ecg" in good else nan,
                *self._skin.measure(t, good.get("gsr")),
                *self._muscle.measure(t, [good.get("emg_left"), good.get("emg_right")]),
                *conduct,
            ]
        )
        if not resting:
            self._usual.add(self.features)
        self.usual = self._usual.values()
        if self.baseline is not None:  # which stands in until there is some work to go by
            share = self._usual.count / (self._usual.count + _BASELINE_WORTH)
            blend = self.baseline + share * (self.usual - self.baseline)
            self.usual = np.where(np.isnan(blend), self.usual, blend)
        if resting and self.baseline is None:
            self._rest.add(self.features)
        elif self._resting and self.baseline is None:
            self.baseline = (
                self._rest.values(_LEAST_REST // 2) if self._rest.count.max() >= _LEAST_REST else None
            )
            self._rest = Mean()
        self._resting = resting

    def current(self, channels: set[str]) -> Floats:
        """The features, without those of a sensor that is masked at this very step."""
        have = {
            "heart": "ecg" in channels,
            "skin": "gsr" in channels,
            "muscle": bool(channels & {"emg_left", "emg_right"}),
            "face": "face" in channels,
            "motion": "motion" in channels,
            "robot": True,
        }
        return self.features + _masks(tuple(have.values()))


@cache
def _masks(have: tuple[bool, ...]) -> Floats:
    return np.repeat(np.where(have, 0, nan), [len(sizes) for sizes in FEATURES.values()])

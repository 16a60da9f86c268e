"""A simulated person's ECG, GSR and EMG. Low trust shows as arousal, differently in each person.

The shapes are plausible, and the link to trust is invented: it checks the pipeline, not the method.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import count

import numpy as np

from edge.events import Floats
from edge.formats.recording import Pieces

Trust = Callable[[float], float]  # 1–7, at a time

_PIECE_S = 2.0
# P, Q, R, S and T: seconds from the R peak, width in seconds, height in mV.
_WAVES = np.array(
    [(-0.17, 0.025, 0.13), (-0.03, 0.01, -0.12), (0.0, 0.012, 1.1), (0.032, 0.011, -0.25), (0.26, 0.045, 0.3)]
)


@dataclass(frozen=True)
class Body:
    seed: tuple[int, ...]
    trust: Trust

    def ecg(self, rate: float) -> Pieces:
        rng = self._rng(0)
        rest_bpm, swing_bpm = rng.normal(64, 5), rng.uniform(26, 38)
        breath_hz, noise = rng.uniform(0.2, 0.32), rng.uniform(0.005, 0.03)
        waves = _WAVES * np.c_[rng.normal(1, 0.05, (5, 2)), rng.normal(1, 0.15, 5)]
        gain, offset, wander = rng.uniform(0.6, 1.5), rng.normal(0, 5), rng.uniform(0.02, 0.12)
        beats: list[tuple[float, float, float]] = [(-rng.random(), 1.0, 0.5)]  # time, interval, arousal
        for times in _pieces(rate):
            while (last := beats[-1])[0] < times[-1] + 0.5:
                arousal = last[2] + 0.4 * (self._arousal(last[0]) - last[2])
                sinus = 0.05 * (1.2 - arousal) * np.sin(2 * np.pi * breath_hz * last[0])
                interval = 60 / (rest_bpm + swing_bpm * arousal) * (1 + sinus + rng.normal(0, 0.015))
                beats.append((last[0] + interval, interval, arousal))
            beats = [beat for beat in beats if beat[0] > times[0] - 0.7]
            mv = wander * np.sin(2 * np.pi * breath_hz * times) + rng.normal(0, noise, len(times))
            for at, interval, arousal in beats:
                # A faster heart repolarises sooner, and sympathetic drive flattens the T wave.
                centres = at + waves[:, 0] * [1, 1, 1, 1, np.sqrt(interval)]
                heights = waves[:, 2] * [1 + 0.4 * arousal, 1, 1, 1, 1.35 - 0.9 * arousal]
                mv += np.exp(-0.5 * ((times[:, None] - centres) / waves[:, 1]) ** 2) @ heights
            yield times, offset + gain * mv

    def gsr(self, rate: float) -> Pieces:
        rng = self._rng(1)
        rest_us, size, noise = rng.uniform(2, 12), rng.uniform(0.15, 0.5), rng.uniform(0.001, 0.008)
        rise, decay = rng.uniform(0.6, 0.9), rng.uniform(2, 4)
        responses: list[tuple[float, float]] = []
        level = rest_us * 1.15
        for times in _pieces(rate):
            arousal = self._arousal(times[0])
            for _ in range(rng.poisson((1.5 + 22 * arousal**2) / 60 * _PIECE_S)):
                responses.append((times[0] + rng.uniform(0, _PIECE_S), size * rng.lognormal(0, 0.4)))
            responses = [response for response in responses if response[0] > times[0] - 40]
            drift = 0.04 * (rest_us * (1 + 0.3 * arousal) - level)
            us = level + np.linspace(0, drift, len(times), endpoint=False) + rng.normal(0, noise, len(times))
            level += drift
            for onset, height in responses:
                age = np.maximum(times - onset, 0)
                us += 2 * height * (np.exp(-age / decay) - np.exp(-age / rise))
            yield times, us

    def emg(self, rate: float, side: int) -> Pieces:
        """Band-limited noise from one trapezius, which tenses with arousal."""
        rng = self._rng(2 + side)
        rest_mv, tension = rng.uniform(0.008, 0.018), rng.uniform(2, 4)
        taps = np.arange(-0.012, 0.012, 1 / rate) / rng.uniform(0.0016, 0.0024)
        potential = taps * np.exp(-(taps**2) / 2)
        potential /= np.linalg.norm(potential)
        for times in _pieces(rate):
            level = rest_mv * (1 + tension * self._arousal(times[0])) * rng.lognormal(0, 0.2)
            firing = np.convolve(rng.standard_normal(len(times) + len(taps) - 1), potential, "valid")
            yield times, level * firing + rng.normal(0, 0.002, len(times))

    def _arousal(self, t: float) -> float:
        return (7 - self.trust(t)) / 6

    def _rng(self, organ: int) -> np.random.Generator:
        return np.random.default_rng([*self.seed, organ])


def _pieces(rate: float) -> Iterator[Floats]:
    size = round(_PIECE_S * rate)
    return (np.arange(start, start + size) / rate for start in count(0, size))

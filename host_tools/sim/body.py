"""A simulated person's ECG, GSR and EMG. Low trust shows as arousal, differently in each person.

People differ by more than trust moves them, every signal wanders for reasons of its own, and responses
wear off. The sizes follow real recordings; the link to trust is invented.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import count

import numpy as np

from edge.events import Floats
from edge.formats.recording import Pieces

# 1–7, at a time. It is the trust that the body acts as if it had: 7 at rest, and lower under load too.
Trust = Callable[[float], float]

_PIECE_S = 2.0
# P, Q, R, S and T: seconds from the R peak, width in seconds, height in mV.
_WAVES = np.array(
    [(-0.17, 0.025, 0.13), (-0.03, 0.01, -0.12), (0.0, 0.012, 1.1), (0.032, 0.011, -0.25), (0.26, 0.045, 0.3)]
)


@dataclass(frozen=True)
class Body:
    seed: tuple[int, ...]
    trust: Trust
    artefacts: bool = False

    def ecg(self, rate: float) -> Pieces:
        rng = self._rng(0)
        rest_bpm, swing = rng.normal(74, 10), rng.uniform(0.06, 0.26)
        breath_hz, sinus, noise = rng.uniform(0.2, 0.32), rng.lognormal(-3.1, 0.55), rng.uniform(0.005, 0.03)
        waves = _WAVES * np.c_[rng.normal(1, 0.08, (5, 2)), rng.normal(1, 0.25, 5)]
        gain, offset, sway = rng.uniform(0.6, 1.5), rng.normal(0, 5), rng.uniform(0.02, 0.12)
        hum = rng.exponential(0.03) * self.artefacts, rng.choice([50, 60])
        beats: list[tuple[float, float, float]] = [
            (-rng.random(), 1.0, self._arousal(0))
        ]  # time, interval, arousal
        slow, quick = _wander(rng, 0.035, 90), _wander(rng, 0.035, 4)
        for times, moving in zip(_pieces(rate), self._movements(), strict=True):
            drift = next(slow) + next(quick)
            while (last := beats[-1])[0] < times[-1] + 0.5:
                arousal = last[2] + 0.3 * (self._arousal(last[0]) - last[2])
                breath = sinus * (1.15 - 0.5 * arousal) * np.sin(2 * np.pi * breath_hz * last[0])
                interval = (
                    60
                    / max(45, rest_bpm)
                    / (1 + swing * arousal + drift)
                    * (1 + breath + rng.normal(0, 0.008))
                )
                beats.append((last[0] + interval, interval, arousal))
            beats = [beat for beat in beats if beat[0] > times[0] - 0.7]
            mv = sway * np.sin(2 * np.pi * breath_hz * times) + rng.normal(0, noise, len(times))
            mv += hum[0] * np.sin(2 * np.pi * hum[1] * times) + moving * _jolt(rng, len(times))
            for at, interval, arousal in beats:
                # A faster heart repolarises sooner, and sympathetic drive flattens the T wave a little.
                centres = at + waves[:, 0] * [1, 1, 1, 1, np.sqrt(interval)]
                heights = waves[:, 2] * [1, 1, 1, 1, 1.1 - 0.25 * arousal]
                mv += np.exp(-0.5 * ((times[:, None] - centres) / waves[:, 1]) ** 2) @ heights
            yield times, offset + gain * mv + (np.nan if moving > 2.5 else 0)  # a hard pull lifts a lead

    def gsr(self, rate: float) -> Pieces:
        rng = self._rng(1)
        rest_us = float(np.clip(rng.lognormal(1.2, 0.7), 1.8, 18))
        size, noise, idle = (
            rest_us * rng.lognormal(-3.3, 0.5),
            rng.uniform(0.001, 0.008),
            rng.lognormal(0.7, 0.6),
        )
        rise, decay, reactive = rng.uniform(0.6, 0.9), rng.uniform(2, 4), rng.uniform(0.1, 1.4)
        responses: list[tuple[float, float]] = []
        level, slow = rest_us, _wander(rng, 0.3, 300)
        mood = _wander(rng, 0.6, 120)
        for times, moving in zip(_pieces(rate), self._movements(), strict=True):
            arousal = reactive * self._arousal(times[0])
            habit = 0.45 + 0.55 * np.exp(-times[0] / 400)
            for _ in range(rng.poisson((idle + 12 * arousal) * np.exp(next(mood)) / 60 * _PIECE_S)):
                responses.append((times[0] + rng.uniform(0, _PIECE_S), size * habit * rng.lognormal(0, 0.5)))
            responses = [response for response in responses if response[0] > times[0] - 40]
            drift = 0.05 * (rest_us * (1 + 0.35 * arousal * habit) * np.exp(next(slow)) - level)
            us = level + np.linspace(0, drift, len(times), endpoint=False) + rng.normal(0, noise, len(times))
            level += drift
            for onset, height in responses:
                age = np.maximum(times - onset, 0)
                us += 2 * height * (np.exp(-age / decay) - np.exp(-age / rise))
            yield times, us * np.exp(-0.08 * moving * abs(_jolt(rng, len(times))))

    def emg(self, rate: float, side: int) -> Pieces:
        """Band-limited noise from one trapezius, which tenses with arousal and with posture."""
        rng = self._rng(2 + side)
        rest_mv, tension = rng.lognormal(-4.3, 0.5), self._rng(4).uniform(0.1, 1.3)
        taps = np.arange(-0.012, 0.012, 1 / rate) / rng.uniform(0.0012, 0.002)
        potential = taps * np.exp(-(taps**2) / 2)
        potential /= np.linalg.norm(potential)
        posture = _wander(self._rng(5), 0.3, 40)
        for times, moving in zip(_pieces(rate), self._movements(), strict=True):
            level = (
                rest_mv
                * (1 + tension * self._arousal(times[0]) + 3 * moving)
                * np.exp(next(posture) + rng.normal(0, 0.15))
            )
            firing = np.convolve(rng.standard_normal(len(times) + len(taps) - 1), potential, "valid")
            yield (
                times,
                level * (firing + rng.normal(0, 0.1, len(times))) + 0.2 * moving * _jolt(rng, len(times)),
            )

    def _arousal(self, t: float) -> float:
        return (7 - self.trust(t)) / 6

    def _movements(self) -> Iterator[float]:
        """How hard they move in each piece, which every sensor feels at once."""
        rng = self._rng(6)
        fidget = rng.uniform(0.01, 0.06) * self.artefacts
        return (rng.exponential(1.0) * (rng.random() < fidget) for _ in count())

    def _rng(self, organ: int) -> np.random.Generator:
        return np.random.default_rng([*self.seed, organ])


def _pieces(rate: float) -> Iterator[Floats]:
    size = round(_PIECE_S * rate)
    return (np.arange(start, start + size) / rate for start in count(0, size))


def _wander(rng: np.random.Generator, size: float, seconds: float) -> Iterator[float]:
    """A value for each piece, which forgets itself over that time."""
    keep, value = np.exp(-_PIECE_S / seconds), 0.0
    while True:
        yield (value := keep * value + rng.normal(0, size * np.sqrt(1 - keep**2)))


def _jolt(rng: np.random.Generator, length: int) -> Floats:
    return np.interp(np.linspace(0, 13, length), np.arange(14), np.r_[0, rng.normal(0, 1, 12), 0])

"""Trains the heartbeat network on annotated ECG, made much worse than it was recorded."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from tqdm import trange

from edge import bundle
from edge.events import Floats
from edge.runtime import Tensors
from edge.signals.beats import CELL, LENGTH, RATE, cleaned, network_input, peaks
from export import gate, tflite

TOLERANCE = {"logits": 1.0}
_CELLS = np.arange(0, LENGTH, CELL)
_BATCH = 40
_WIDTH = 32
_FINE = 4  # signals come at this many times the rate, so that they can be stretched


@dataclass(frozen=True)
class Annotated:
    name: str
    leads: list[Floats]  # at 500 Hz
    beats: Floats  # seconds


class BeatNet(nn.Module):
    """Dilated convolutions, which together see the whole window and so its rhythm."""

    def __init__(self) -> None:
        super().__init__()
        self.stem = nn.Sequential(_conv(1, 16, 9, stride=2), _conv(16, _WIDTH, 5, stride=2))
        self.body = nn.ModuleList(
            _conv(_WIDTH, _WIDTH, 3, dilation=step) for step in (1, 2, 4, 9, 19, 27, 37, 13, 3, 1)
        )
        self.head = nn.Conv2d(_WIDTH, 1, 1)

    def forward(self, ecg: Tensor) -> dict[str, Tensor]:
        x = self.stem(ecg[:, None, None].contiguous(memory_format=torch.channels_last))
        for layer in self.body:
            x = x + layer(x)
        return {"logits": self.head(x).flatten(1)}


def _conv(inputs: int, outputs: int, size: int, stride: int = 1, dilation: int = 1) -> nn.Module:
    convolution = nn.Conv2d(
        inputs, outputs, (1, size), (1, stride), (0, dilation * (size // 2)), (1, dilation), bias=False
    )
    return nn.Sequential(convolution, nn.BatchNorm2d(outputs), nn.ReLU())


def train(
    records: list[Annotated], noises: list[Floats], out: Path, batches: int, seed: int
) -> dict[str, Any]:
    """Writes the bundle into the folder `out`, and returns its manifest."""
    gate.prepare()
    torch.manual_seed(seed)
    rng, network = np.random.default_rng(seed), BeatNet().to(memory_format=torch.channels_last)
    optimiser = torch.optim.AdamW(network.parameters(), weight_decay=0.02, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 8e-3, total_steps=batches, pct_start=0.1)
    for _ in trange(batches, desc="training", unit=" batches", disable=None):
        windows, targets = map(torch.from_numpy, _batch(records, noises, _BATCH, rng))
        optimiser.zero_grad()
        nn.functional.binary_cross_entropy_with_logits(network(windows)["logits"], targets).backward()
        optimiser.step()
        schedule.step()

    calibration, unseen = ({"ecg": _batch(records, noises, count, rng)[0]} for count in (200, 1000))
    reference = tflite.convert(network.to(memory_format=torch.contiguous_format), calibration)
    int8 = tflite.quantize(
        reference, calibration, dict.fromkeys(("CONV_2D", "ADD", "PAD"), ".*"), per_channel=True
    )
    t = np.arange(LENGTH) / RATE
    golden = {"ecg": network_input(cleaned(np.exp(-(((t % 0.8 - 0.4) / 0.02) ** 2)) + 0.1 * np.sin(9 * t)))}
    manifest = {
        "kind": "beats",
        "inputs": ["ecg"],
        "trained_on": {
            "origin": "people",
            "records": [record.name for record in records],
            "batches": batches,
            "seed": seed,
        },
        "scores": {"agreement": gate.check(int8, reference, unseen, same_beats, golden, TOLERANCE)},
        "tolerance": TOLERANCE,
    }
    bundle.save(out, manifest, int8, reference, golden)
    return manifest


def same_beats(wanted: list[Tensors], got: list[Tensors]) -> float:
    """The share of either's beats that the other has too, within a cell."""
    pairs = [(peaks(a["logits"][0]), peaks(b["logits"][0])) for a, b in zip(wanted, got, strict=True)]
    hits = [any(abs(x - y) <= 1 for y in b) for pair in pairs for a, b in (pair, pair[::-1]) for x in a]
    return float(np.mean(hits or [False]))


def _batch(
    records: list[Annotated], noises: list[Floats], count: int, rng: np.random.Generator
) -> tuple[Floats, Floats]:
    windows, targets = [], []
    for _ in range(count):
        record = records[rng.integers(len(records))]
        stretch = np.exp(rng.normal(0, 0.15))
        steps = np.arange(LENGTH) * _FINE * stretch
        start = rng.uniform(0, len(record.leads[0]) - steps[-1] - 1)
        # Any mixture of two leads is the lead of some other placing of the electrodes.
        angle = rng.normal(0, 0.3) if rng.random() < 0.5 else rng.uniform(0, np.pi)
        at = (start + steps).astype(np.intp)
        ecg = np.cos(angle) * record.leads[0][at] + np.sin(angle) * record.leads[-1][at]
        beats = (record.beats * RATE * _FINE - start) / (_FINE * stretch)
        beats = beats[beats.searchsorted(-40) : beats.searchsorted(LENGTH + 4)]
        size = float(np.ptp(np.diff(ecg))) + 1e-3
        if rng.random() < 0.2:  # taller T waves, and beats that differ in size
            ecg = ecg + np.exp(
                -(((np.arange(LENGTH)[:, None] - beats - rng.uniform(24, 40)) / rng.uniform(5, 10)) ** 2)
            ).sum(1) * size * rng.normal(0, 0.5)
        if rng.random() < 0.3:
            ecg = (ecg - np.median(ecg)) * np.exp(
                np.interp(np.arange(LENGTH), np.linspace(0, LENGTH, 5), rng.normal(0, 0.45, 5))
            )
        if rng.random() < 0.03:  # no heart at all
            ecg, beats = rng.normal(0, 0.05 * size, LENGTH), beats[:0]
        if rng.random() < 0.75:
            ecg = ecg + _noise(noises, rng) * size * np.exp(rng.uniform(-2.2, 1.5))  # up to about −6 dB
        ecg = ecg + rng.normal(0, size * 0.06 * rng.random() ** 3, LENGTH)
        first = 0 if rng.random() < 0.95 else rng.integers(LENGTH // 2)  # as just after a start
        windows.append(network_input(cleaned(ecg[first:]))[0] * rng.choice([-1, 1]))
        distance = np.abs(_CELLS[:, None] + 1 - np.append(beats[beats >= first], 1e9)).min(1)
        targets.append(np.clip(2.2 - distance / CELL, 0, 1))
    return np.array(windows, np.float32), np.array(targets, np.float32)


def _noise(noises: list[Floats], rng: np.random.Generator) -> Floats:
    """There is little real noise to go round, so it is stretched, reversed and mixed."""
    mixed = np.zeros(LENGTH)
    for share in (1, rng.random() ** 2):
        noise, pace = noises[rng.integers(len(noises))], _FINE * np.exp(rng.normal(0.1, 0.3))
        at = (rng.uniform(0, len(noise) - pace * LENGTH) + np.arange(LENGTH) * pace).astype(np.intp)
        mixed += share * noise[at[:: rng.choice([-1, 1])]] * rng.choice([-1, 1])
    return mixed

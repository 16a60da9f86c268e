"""The paper's recipe: Adam at 0.001, weighted cross-entropy, batches of 32, ten epochs, flips and turns.

The paper's model always has both halves. Ours also learns with each hidden, so that it can lose one.
"""

from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional
from tqdm import tqdm

from edge.events import Floats
from export.fusion.frames import Frames
from export.fusion.model import HALVES, Fusion

EPOCHS, _BATCH, _RATE = 10, 32, 0.001
_TURN = np.radians(40)


def fit(frames: Frames, encoder: str, halves: tuple[str, ...], epochs: int | None, seed: int) -> Fusion:
    torch.manual_seed(seed)
    rng, motion = np.random.default_rng(seed), torch.from_numpy(frames.motion)
    model = Fusion(encoder, motion.mean(0), motion.std(0) + 1e-3).to(memory_format=torch.channels_last)
    optimiser = torch.optim.Adam(model.parameters(), _RATE)
    weights = len(frames) / 2 / np.bincount(frames.high, minlength=2).clip(1)
    views = dict.fromkeys([halves, *((half,) for half in halves)])
    batches = [
        rows
        for _ in range(epochs or EPOCHS)
        for rows in np.array_split(rng.permutation(len(frames)), -(-len(frames) // _BATCH))
    ]
    for rows in tqdm(batches, desc=" and ".join(halves), unit=" batches", leave=False, disable=None):
        batch = frames.take(rows)
        looks = (
            _looks(model, _turned(batch.faces(), rng)) if "face" in halves else torch.zeros(len(rows), 256)
        )
        moves, high = model.moves(motion[rows]), torch.from_numpy(batch.high).float()[:, None]
        weight = torch.from_numpy(weights[batch.high.astype(int), None]).float()
        losses = [
            functional.binary_cross_entropy_with_logits(model.logit(looks, moves, flags(view)), high, weight)
            for view in views
        ]
        optimiser.zero_grad()
        torch.stack(losses).mean().backward()
        optimiser.step()
    return model.eval()


@torch.no_grad()
def predict(model: Fusion, frames: Frames, views: list[tuple[str, ...]]) -> list[Floats]:
    """For each view, each frame's probability of high trust."""
    looks = torch.zeros(len(frames), 256)
    if any("face" in view for view in views):
        for rows in np.array_split(np.arange(len(frames)), -(-len(frames) // _BATCH)):
            looks[rows] = _looks(model, torch.from_numpy(frames.take(rows).faces()))
    moves = model.moves(torch.from_numpy(frames.motion))
    return [model.logit(looks, moves, flags(view)).sigmoid().numpy().ravel() for view in views]


def flags(view: tuple[str, ...]) -> Tensor:
    return torch.tensor([[float(half in view) for half in HALVES]])


def _looks(model: Fusion, faces: Tensor) -> Tensor:
    with torch.autocast("cpu", enabled=torch.cpu._is_avx512_bf16_supported()):
        return model.looks(faces).float()


def _turned(faces: Any, rng: np.random.Generator) -> Tensor:
    angle, flip = rng.uniform(-_TURN, _TURN, len(faces)), rng.choice([-1, 1], len(faces))
    moves = np.array(
        [[flip * np.cos(angle), -np.sin(angle), 0 * angle], [flip * np.sin(angle), np.cos(angle), 0 * angle]]
    )
    images = torch.from_numpy(faces).permute(0, 3, 1, 2)
    grid = functional.affine_grid(
        torch.from_numpy(moves.transpose(2, 0, 1)).float(), list(images.shape), False
    )
    return (
        functional.grid_sample(images, grid, padding_mode="border", align_corners=False)
        .permute(0, 2, 3, 1)
        .contiguous()
    )

"""The network as published: a CNN over the face, an encoder over 92 motion magnitudes, and their fusion."""

import torch
from torch import Tensor, nn

SIDE, MAGNITUDES = 200, 92
HALVES = ("face", "motion")


class OneStep(nn.Module):
    """An LSTM or a GRU that is shown a single step, as in the paper. With no state, only gates are left."""

    def __init__(self, kind: type[nn.LSTM | nn.GRU], inputs: int, units: int) -> None:
        super().__init__()
        self.layer = kind(inputs, units)

    def forward(self, x: Tensor) -> Tensor:
        weight, _, bias, state_bias = self.layer.all_weights[0]
        gates = nn.functional.linear(x, weight, bias)
        if isinstance(self.layer, nn.LSTM):
            write, _, value, show = (gates + state_bias).chunk(4, -1)
            return show.sigmoid() * (write.sigmoid() * value.tanh()).tanh()
        (reset, keep, value), (reset_bias, keep_bias, value_bias) = gates.chunk(3, -1), state_bias.chunk(3)
        return (1 - (keep + keep_bias).sigmoid()) * (
            value + (reset + reset_bias).sigmoid() * value_bias
        ).tanh()


def _encoder(name: str) -> tuple[nn.Module, int]:
    if name == "dense":
        return nn.Sequential(*_dense(MAGNITUDES, 64), *_dense(64, 32), *_dense(32, 16)), 16
    kind, (first, second, last) = (nn.LSTM, (64, 32, 16)) if name == "lstm" else (nn.GRU, (128, 64, 32))
    return nn.Sequential(
        OneStep(kind, MAGNITUDES, first), OneStep(kind, first, second), *_dense(second, last)
    ), last


def _dense(inputs: int, units: int) -> list[nn.Module]:
    return [nn.Linear(inputs, units), nn.ReLU()]


class Fusion(nn.Module):
    mean: Tensor
    spread: Tensor

    def __init__(self, encoder: str, mean: Tensor, spread: Tensor) -> None:
        """`mean` and `spread` are the magnitudes', among the people that it is trained on."""
        super().__init__()
        self.register_buffer("mean", mean)
        self.register_buffer("spread", spread)
        # Pooling before ReLU gives the same as after it, for a quarter of the work.
        self.face = nn.Sequential(
            *(nn.Conv2d(3, 32, 3), nn.MaxPool2d(2), nn.ReLU()),
            *(nn.Conv2d(32, 64, 3), nn.MaxPool2d(2), nn.ReLU()),
            *(nn.Conv2d(64, 128, 3), nn.ReLU(), nn.AdaptiveAvgPool2d(1), nn.Flatten()),
            *(*_dense(128, 256), nn.Dropout(0.5)),
        )
        self.motion, width = _encoder(encoder)
        self.fuse = nn.Sequential(*_dense(256 + width, 64), nn.Dropout(0.5), nn.Linear(64, 1))

    def forward(self, face: Tensor, motion: Tensor, present: Tensor) -> dict[str, Tensor]:
        """`face` is batch × 200 × 200 × RGB, from 0 to 255. `present` is 1 or 0 for each half."""
        return {"high": self.logit(self.looks(face), self.moves(motion), present).sigmoid()}

    def looks(self, face: Tensor) -> Tensor:
        face = face - face.mean((1, 2, 3), keepdim=True)
        return self.face(
            (face * (face.square().mean((1, 2, 3), keepdim=True) + 1).rsqrt()).permute(0, 3, 1, 2)
        )

    def moves(self, motion: Tensor) -> Tensor:
        return self.motion((motion - self.mean) / self.spread)

    def logit(self, looks: Tensor, moves: Tensor, present: Tensor) -> Tensor:
        return self.fuse(torch.cat([looks * present[:, :1], moves * present[:, 1:]], -1))

"""PPTP: performance-guided trust prediction from physiological signals, as published.

Four signals are cut into patches and run through a Transformer. In every fourth layer they also
attend to the risk vector F. Shapes in comments: B windows, T = 60 patches, W = width.
"""

from dataclasses import dataclass

import torch
from torch import Tensor, nn

from edge.tower.risk import COLLAPSED, SLOTS, UNSTACKED
from edge.trust.inputs import PARTS, SIZES
from edge.trust.levels import GROUPS

CHANNELS = 4  # ECG, GSR, left and right EMG
LENGTH = SIZES["ecg"]
HIDDEN = -1e4  # added to an attention score, it leaves exactly no weight


@dataclass(frozen=True)
class Config:
    groups: int = 6  # each is `plain` layers and one fusion layer: N = (L + 1) × 6 = 24
    plain: int = 3  # the paper's L
    width: int = 64
    heads: int = 2  # the paper does not say; four cost a third more time in int8
    patch: int = 25


class Norm(nn.Module):
    """LayerNorm without its additive bias, as in T5, which the paper follows: a rescaling alone."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.gain: Tensor | None = nn.Parameter(torch.ones(width))

    def forward(self, x: Tensor) -> Tensor:
        x = x * torch.rsqrt((x * x).mean(-1, keepdim=True) + 1e-6)
        return x if self.gain is None else x * self.gain

    @torch.no_grad()
    def fold_into(self, *readers: nn.Linear) -> None:
        """Move the gain into the layers that read this one. Same function, one operation fewer."""
        assert self.gain is not None
        for reader in readers:
            reader.weight *= self.gain
        self.gain = None


class Attention(nn.Module):
    def __init__(self, config: Config) -> None:
        super().__init__()
        self.heads = config.heads
        self.norm = Norm(config.width)
        self.query, self.key, self.value, self.out = (
            nn.Linear(config.width, config.width, bias=False) for _ in range(4)
        )
        # As in T5, the usual 1/√d lives in the query's first weights and costs nothing later.
        self.query.weight.data /= (config.width / config.heads) ** 0.5

    def forward(self, x: Tensor, guide: Tensor | None = None, bias: Tensor | None = None) -> Tensor:
        x = self.norm(x)
        source = x if guide is None else guide
        query, key, value = (  # B, heads, tokens, W / heads
            part.unflatten(-1, (self.heads, -1)).transpose(1, 2)
            for part in (self.query(x), self.key(source), self.value(source))
        )
        scores = query @ key.transpose(2, 3)
        weights = (scores if bias is None else scores + bias).softmax(-1)
        return self.out((weights @ value).transpose(1, 2).flatten(2))


class Layer(nn.Module):
    """Self-attention, then cross-attention to F if this is a fusion layer, then the FFN."""

    def __init__(self, config: Config, fusion: bool) -> None:
        super().__init__()
        self.attend = Attention(config)
        self.cross = Attention(config) if fusion else None
        self.norm = Norm(config.width)
        self.up = nn.Linear(config.width, 4 * config.width)
        self.down = nn.Linear(4 * config.width, config.width)
        # Each branch starts small, so that 24 layers train as readily as four.
        for last in (self.attend.out, self.down, *([self.cross.out] if self.cross else [])):
            last.weight.data *= 0.3

    def forward(self, x: Tensor, bias: Tensor, guide: Tensor, guided: Tensor) -> Tensor:
        x = x + self.attend(x, bias=bias)
        if self.cross:
            x = x + guided * self.cross(x, guide)
        return x + self.down(self.up(self.norm(x)).relu())

    def fold(self) -> None:
        self.attend.norm.fold_into(self.attend.query, self.attend.key, self.attend.value)
        self.norm.fold_into(self.up)
        if self.cross:
            self.cross.norm.fold_into(self.cross.query)


class PPTP(nn.Module):
    INPUTS: tuple[str, ...] = (*PARTS, "present")
    distance: Tensor

    def __init__(self, config: Config) -> None:
        super().__init__()
        self.config = config
        width, patches = config.width, LENGTH // config.patch
        self.emg = nn.Sequential(nn.Linear(SIZES["emg_left"], 64), nn.ReLU(), nn.Linear(64, LENGTH))
        self.revin_gain = nn.Parameter(torch.ones(CHANNELS, 1))
        self.revin_shift = nn.Parameter(torch.zeros(CHANNELS, 1))
        self.embed = nn.Linear(config.patch, width)
        self.channel = nn.Parameter(0.5 * torch.randn(CHANNELS, 1, width))

        # Relative positions: each head learns a bias for each distance in time between two patches.
        time = torch.arange(patches).repeat(CHANNELS)
        self.register_buffer("distance", time[:, None] - time + patches - 1, persistent=False)
        self.relative = nn.Parameter(0.5 * torch.randn(config.heads, 2 * patches - 1))

        self.risk = nn.Linear(3, width)
        self.slot = nn.Parameter(0.3 * torch.randn(SLOTS, width))

        every = config.plain + 1
        self.layers = nn.ModuleList(
            Layer(config, n % every == config.plain) for n in range(config.groups * every)
        )
        self.norm = Norm(width)
        self.head = nn.Linear(width, 7)

    def forward(
        self, ecg: Tensor, gsr: Tensor, emg_left: Tensor, emg_right: Tensor, risk: Tensor, present: Tensor
    ) -> dict[str, Tensor]:
        """Signals in mV and µS, F in mm, and 1 or 0 for each of those five. Gives probabilities."""
        embedding = self.encode(*self.patches(ecg, gsr, emg_left, emg_right, present), risk, present)
        return outputs(self.head(embedding).softmax(-1), embedding)

    def patches(
        self, ecg: Tensor, gsr: Tensor, emg_left: Tensor, emg_right: Tensor, present: Tensor
    ) -> tuple[Tensor, Tensor]:
        """The tokens, and 1 or 0 for each."""
        emg = self.emg(20 * torch.stack([emg_left, emg_right], 1))  # about 1 for a tense muscle
        signals = torch.cat([torch.stack([ecg, gsr], 1), emg], 1)  # B, 4, 375

        # RevIN. A classifier has nothing to restore, so only its first half applies.
        signals = signals - signals.mean(-1, keepdim=True)
        signals = signals * torch.rsqrt((signals * signals).mean(-1, keepdim=True) + 1e-8)
        signals = signals * self.revin_gain + self.revin_shift
        x = (self.embed(signals.unflatten(-1, (-1, self.config.patch))) + self.channel).flatten(
            1, 2
        )  # B, T, W

        # A missing signal's patches are hidden from attention and from the pooling.
        seen = torch.stack([present[:, :CHANNELS]] * (LENGTH // self.config.patch), -1).flatten(1)  # B, T
        return x, seen

    def encode(self, x: Tensor, seen: Tensor, risk: Tensor, present: Tensor) -> Tensor:
        bias = self.relative[:, self.distance] + HIDDEN * (1 - seen)[:, None, None]  # B, heads, T, T

        # F's two codes are states, not sizes, so each gets a feature of its own.
        codes = [(1 - (risk - code).abs()).relu() for code in (UNSTACKED, COLLAPSED)]
        size = 4 * risk.relu() / (risk.relu() + 60)  # bounded, so that no F falls outside int8's range
        guide = self.risk(torch.stack([size, *codes], -1)) + self.slot  # B, 10, W
        guided = present[:, CHANNELS:, None]

        for layer in self.layers:
            x = layer(x, bias, guide, guided)

        return (self.norm(x) * seen[..., None]).sum(1) / (seen.sum(1, keepdim=True) + 1e-6)  # B, W

    def fold(self) -> "PPTP":
        """Ready this model for export. It gives the same outputs afterwards."""
        for layer in self.layers:
            assert isinstance(layer, Layer)
            layer.fold()
        return self


def outputs(seven: Tensor, embedding: Tensor) -> dict[str, Tensor]:
    three = torch.stack([seven[:, group].sum(-1) for group in GROUPS], -1)
    return {"level7": seven, "level3": three, "embedding": embedding}

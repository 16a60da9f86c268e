"""The networks that the paper compares with. It gives no sizes, so they are of about PPTP's width.

As there, F is embedded to the signals' width and joined to them as one more input.
"""

from functools import partial

import numpy as np
import torch
from torch import Tensor, nn

from edge.events import Floats
from export.baselines import Learner, Predict
from export.dataset import Examples
from export.fit import Recipe, learner
from export.pptp import LENGTH, PPTP, outputs

_WIDTH, _PATCH = 64, 25


def _views(ecg: Tensor, gsr: Tensor, emg_left: Tensor, emg_right: Tensor, present: Tensor) -> Tensor:
    """The four signals, standardised and of one length: B, 4, 375."""
    emg = nn.functional.interpolate(torch.stack([emg_left, emg_right], 1), LENGTH, mode="linear")
    signals = torch.cat([torch.stack([ecg, gsr], 1), emg], 1)
    return nn.functional.instance_norm(signals, eps=1e-8) * present[:, :4, None]


def _risk(risk: Tensor, present: Tensor) -> Tensor:
    return torch.asinh(risk / 2) / 2 * present[:, 4:]


class Sequential(nn.Module):
    INPUTS = PPTP.INPUTS

    def __init__(self, kind: str) -> None:
        super().__init__()
        self.embed, self.guide = nn.Linear(4 * _PATCH, _WIDTH), nn.Linear(10, _WIDTH)
        self.position = nn.Parameter(0.1 * torch.randn(LENGTH // _PATCH + 1, _WIDTH))
        layer = nn.TransformerEncoderLayer(_WIDTH, 4, 2 * _WIDTH, batch_first=True)
        self.body = (
            nn.TransformerEncoder(layer, 2)
            if kind == "Transformer"
            else getattr(nn, kind)(_WIDTH, _WIDTH, 2, batch_first=True)
        )
        self.head = nn.Linear(_WIDTH, 7)

    def forward(self, risk: Tensor, present: Tensor, **signals: Tensor) -> dict[str, Tensor]:
        patches = _views(**signals, present=present).unflatten(-1, (-1, _PATCH)).transpose(1, 2).flatten(2)
        x = self.body(
            torch.cat([self.embed(patches), self.guide(_risk(risk, present))[:, None]], 1) + self.position
        )
        embedding = x[0][:, -1] if isinstance(x, tuple) else x.mean(1)
        return outputs(self.head(embedding).softmax(-1), embedding)


def cpm_nets(seed: int, train: Examples) -> Predict:
    """Each window gets a latent code that rebuilds every view, and lies near its class's."""
    torch.manual_seed(seed)
    rated = train.labelled()
    rated = rated.take(np.random.default_rng(seed).permutation(len(rated))[:3000])
    decoders = nn.ModuleList(
        nn.Sequential(nn.Linear(32, _WIDTH), nn.ReLU(), nn.Linear(_WIDTH, size))
        for size in (*[LENGTH] * 4, 10)
    )
    members = torch.eye(7)[rated.levels - 1]

    def centres(codes: Tensor) -> Tensor:
        return members.T @ codes / members.sum(0).clamp(min=1)[:, None]

    def encode(all_: Examples, learn: bool) -> Tensor:
        given = {name: torch.from_numpy(all_.inputs[name]).float() for name in PPTP.INPUTS}
        risk = _risk(given.pop("risk"), given["present"])
        views, codes = [*_views(**given).unbind(1), risk], torch.zeros(len(all_), 32, requires_grad=True)
        optimiser = torch.optim.Adam(
            [{"params": [codes], "lr": 0.1}, {"params": decoders.parameters(), "lr": 0.005 * learn}]
        )
        for _ in range(120 if learn else 30):
            misfit = torch.stack(
                [((decode(codes) - view) ** 2).mean(1) for decode, view in zip(decoders, views, strict=True)],
                1,
            )
            loss = (misfit * given["present"]).sum()
            if learn:
                alike = codes @ centres(codes).T
                loss = loss + 0.1 * ((alike + 1 - members).max(1).values - (alike * members).sum(1)).sum()
            optimiser.zero_grad()
            loss.backward()
            optimiser.step()
        return codes.detach()

    classes = centres(encode(rated, learn=True))

    def predict(all_: Examples) -> Floats:
        return (encode(all_, learn=False) @ classes.T - 1e4 * (members.sum(0) == 0)).softmax(-1).numpy()

    return predict


def peers(epochs: int, seed: int) -> dict[str, Learner]:
    recipes = {
        kind: Recipe(partial(Sequential, kind), epochs, batch=128, rate=2e-3)
        for kind in ("RNN", "LSTM", "Transformer")
    }
    return {
        "CPM-Nets": partial(cpm_nets, seed),
        **{kind: learner(recipe, seed) for kind, recipe in recipes.items()},
    }

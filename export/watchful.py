"""The default model for a study with a face or motion: a token more for each, and one for the robot."""

import torch
from torch import Tensor, nn

from edge.trust.inputs import CONDUCT_FROM_REST, CONDUCT_MEMBERS, SIZES
from export.compact import Compact


class Watchful(Compact):
    INPUTS = (*Compact.INPUTS, "conduct", "observed")
    conduct_members: Tensor
    conduct_from_rest: Tensor

    def __init__(self) -> None:
        super().__init__(more=len(CONDUCT_MEMBERS))
        self.register_buffer("conduct_members", torch.from_numpy(CONDUCT_MEMBERS), persistent=False)
        self.register_buffer("conduct_from_rest", torch.from_numpy(CONDUCT_FROM_REST), persistent=False)
        self.manner = nn.Linear(SIZES["conduct"] + 1, self.config.width)
        self.kind = nn.Parameter(0.5 * torch.randn(len(CONDUCT_MEMBERS), self.config.width))
        self.shown = nn.Linear(SIZES["conduct"], 1, bias=False)
        nn.init.zeros_(self.shown.weight)

    def forward(  # type: ignore[override]
        self,
        ecg: Tensor,
        gsr: Tensor,
        emg_left: Tensor,
        emg_right: Tensor,
        risk: Tensor,
        present: Tensor,
        context: Tensor,
        known: Tensor,
        conduct: Tensor,
        observed: Tensor,
    ) -> dict[str, Tensor]:
        x, seen, place = self.tokens(ecg, gsr, emg_left, emg_right, present, context, known)
        rested = known[:, -1:]
        conduct = conduct * (1 - self.conduct_from_rest * (1 - rested))
        own = conduct[:, None] * self.conduct_members * observed[..., None]  # B, 3, features
        tokens = self.manner(torch.cat([own, torch.stack([rested] * own.shape[1], 1)], -1)) + self.kind
        embedding = self.encode(torch.cat([x, tokens], 1), torch.cat([seen, observed], 1), risk, present)
        return self.ordinal(embedding, place + self.shown(own.sum(1)))

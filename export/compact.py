"""The default model: a small PPTP that also sees the last minute, relative to the person's own rest."""

import torch
from torch import Tensor, nn

from edge.trust.inputs import FROM_REST, MEMBERS, SIZES
from export.pptp import PPTP, Config, outputs

# One plain layer and one fusion layer, over a token for each second of each signal.
SMALL = Config(groups=1, plain=1, width=32, heads=2, patch=125)
_GROUPS = len(MEMBERS)


class Compact(PPTP):
    INPUTS = (*PPTP.INPUTS, "context", "known")
    members: Tensor
    from_rest: Tensor

    def __init__(self, config: Config = SMALL, more: int = 0) -> None:
        """`more` tokens may follow its own."""
        super().__init__(config)
        self.register_buffer("members", torch.from_numpy(MEMBERS), persistent=False)
        self.register_buffer("from_rest", torch.from_numpy(FROM_REST), persistent=False)
        # A token each for the heart, the skin and the muscles, placed in time with the newest patches.
        self.summary = nn.Linear(SIZES["context"] + 1, config.width)
        self.group = nn.Parameter(0.5 * torch.randn(_GROUPS, config.width))
        order = list(range(len(self.distance))) + [len(self.distance) - 1] * (_GROUPS + more)
        self.distance = self.distance[order][:, order]

        self.drop = nn.Dropout(0.2)
        self.head = nn.Linear(config.width, 2)  # a place on the scale, and how sharp it is
        # With few people, a straight line through the context is most of what can be learnt.
        self.direct = nn.Linear(SIZES["context"], 1, bias=False)
        nn.init.zeros_(self.head.weight)
        nn.init.zeros_(self.direct.weight)
        self.gaps = nn.Parameter(torch.zeros(6))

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
    ) -> dict[str, Tensor]:
        x, seen, place = self.tokens(ecg, gsr, emg_left, emg_right, present, context, known)
        return self.ordinal(self.encode(x, seen, risk, present), place)

    def tokens(
        self,
        ecg: Tensor,
        gsr: Tensor,
        emg_left: Tensor,
        emg_right: Tensor,
        present: Tensor,
        context: Tensor,
        known: Tensor,
    ) -> tuple[Tensor, Tensor, Tensor]:
        """Those, 1 or 0 for each, and where on the scale the context alone points."""
        x, seen = self.patches(ecg, gsr, emg_left, emg_right, present)
        context = context * (1 - self.from_rest * (1 - known[:, _GROUPS:]))
        own = context[:, None] * self.members * known[:, :_GROUPS, None]  # B, 3, features
        rested = torch.stack([known[:, _GROUPS:]] * _GROUPS, 1)
        tokens = self.summary(torch.cat([own, rested], -1)) + self.group
        return torch.cat([x, tokens], 1), torch.cat([seen, known[:, :_GROUPS]], 1), self.direct(own.sum(1))

    def ordinal(self, embedding: Tensor, direct: Tensor) -> dict[str, Tensor]:
        """Six ordered cuts through one scale, so that a near miss counts as near."""
        place, sharpness = self.head(self.drop(embedding)).split(1, -1)
        cuts = nn.functional.softplus(self.gaps).cumsum(0)
        below = torch.sigmoid((cuts - cuts.mean() - place - direct) * 2 * torch.sigmoid(sharpness))
        seven = torch.cat([below[:, :1], below[:, 1:] - below[:, :-1], 1 - below[:, -1:]], -1)
        return outputs(seven.relu(), embedding)

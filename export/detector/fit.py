# SPDX-License-Identifier: AGPL-3.0-only
"""The detector's training loop, for a laptop's processor: small crops, and bfloat16 where it is native."""

from copy import deepcopy

import numpy as np
import torch
from tqdm import trange

from export.detector.batches import Example, batch
from export.detector.yolo import Network

BATCH = 16
# Most of a picture is background, so most steps see only a crop. The last see more, as the Pi will.
_CROP, _LAST_CROP, _LAST_SHARE = 160, 256, 0.08


def fit(network: Network, examples: list[Example], steps: int, side: int, photos: bool, seed: int) -> Network:
    """Returns the running mean of the weights."""
    rng = np.random.default_rng(seed)
    network = network.to(memory_format=torch.channels_last)
    teacher = deepcopy(network).eval() if photos and network.extra else None
    mean = deepcopy(network).eval()
    kept, live = (
        [value for value in each.state_dict().values() if value.is_floating_point()]
        for each in (mean, network)
    )
    groups = [
        {"params": [p for p in network.parameters() if (p.ndim > 1) == wide], "weight_decay": 0.03 * wide}
        for wide in (True, False)
    ]
    optimizer = torch.optim.AdamW(groups, fused=True)
    peak = 0.0015 if photos else 0.004
    network.train().requires_grad_()
    for step in trange(steps, desc="training", unit=" steps", disable=None):
        for group in optimizer.param_groups:
            group["lr"] = peak * min((step + 1) / min(200, steps / 10), 1.01 - step / steps)
        crop = _LAST_CROP if photos or step > (1 - _LAST_SHARE) * steps else _CROP
        pixels, blocks = batch(examples, BATCH, crop, side, photos, rng)
        images = torch.from_numpy(pixels).float()
        with torch.autocast("cpu", enabled=torch.cpu._is_avx512_bf16_supported()):
            heads = network(images)
            with torch.no_grad():
                taught = teacher(images)["extra"].float() if teacher else None
        optimizer.zero_grad()
        network.loss(heads, torch.from_numpy(blocks), taught).backward()
        torch.nn.utils.clip_grad_norm_(network.parameters(), 10.0)
        optimizer.step()
        torch._foreach_lerp_(kept, live, max(8 / (step + 9), 0.002))
    return mean

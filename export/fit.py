"""The training loop for PPTP."""

import numpy as np
import torch
from tqdm import tqdm

from edge.trust.levels import level3_of
from export.dataset import Examples, with_dropouts
from export.pptp import PPTP, Config

BATCH = 32
LEARNING_RATE = 1.5e-3


def fit(train: Examples, config: Config, epochs: int, seed: int) -> PPTP:
    torch.manual_seed(seed)
    rng = np.random.default_rng(seed)
    model = PPTP(config)
    batches = [
        rows
        for _ in range(epochs)
        for rows in np.array_split(rng.permutation(len(train)), -(-len(train) // BATCH))
    ]
    optimiser = torch.optim.AdamW(
        model.parameters(), LEARNING_RATE, (0.9, 0.98), weight_decay=0.05, fused=True
    )
    warm_up = 1 + len(batches) // 20
    schedule = torch.optim.lr_scheduler.LambdaLR(
        optimiser, lambda n: min((n + 1) / warm_up, 1 - n / len(batches))
    )

    progress = tqdm(batches, desc="training", unit=" batches", disable=None)
    for rows in progress:
        batch = train.take(rows)
        inputs = {name: torch.from_numpy(values) for name, values in with_dropouts(batch.inputs, rng).items()}
        # Swapped ECG leads must give the same answer.
        inputs["ecg"] *= torch.randint(2, (len(rows), 1)) * 2 - 1
        out = model(**inputs)
        levels = batch.levels.tolist()
        loss = _surprise(out["level7"], levels) + _surprise(out["level3"], list(map(level3_of, levels)))
        optimiser.zero_grad()
        loss.backward()
        torch.nn.utils.clip_grad_norm_(model.parameters(), 1.0)
        optimiser.step()
        schedule.step()
        progress.set_postfix(loss=f"{loss.item():.2f}", refresh=False)
    return model.eval()


def _surprise(probabilities: torch.Tensor, levels: list[int]) -> torch.Tensor:
    return torch.nn.functional.nll_loss(torch.log(probabilities + 1e-9), torch.tensor(levels) - 1)

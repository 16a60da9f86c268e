"""The training loop, for any network that gives the levels' probabilities."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from math import ceil
from typing import Any

import numpy as np
import torch
from tqdm import tqdm

from edge.events import Floats
from export.compact import Compact
from export.dataset import Examples, class_weights, with_dropouts
from export.pptp import PPTP, Config
from export.watchful import Watchful


@dataclass(frozen=True)
class Recipe:
    build: Callable[[], Any]  # a network, with the names of its INPUTS
    epochs: int
    batch: int = 32
    rate: float = 1.5e-3
    decay: float = 0.05
    # A waveform tells who someone is, and so how they tend to rate. Hiding it often keeps that unlearnt.
    waveforms: float = 1.0
    # Added to the context, in its usual sizes: another person's baseline would be a little different.
    jitter: float = 0.0
    least_batches: int = 1
    filtered: bool = True  # the belief's weights are fitted too

    def passes(self, windows: int) -> int:
        return max(self.epochs, ceil(self.least_batches / ceil(windows / self.batch)))


RECIPES = {
    "default": Recipe(
        Compact, 4, batch=128, rate=3e-3, decay=0.2, waveforms=0.5, jitter=0.4, least_batches=200
    ),
    "pptp": Recipe(partial(PPTP, Config()), 3, filtered=False),
}


def recipe_for(name: str, all_: Examples, epochs: int | None) -> Recipe:
    """The default grows to fit a study that has a face or motion."""
    recipe = replace(RECIPES[name], epochs=epochs or RECIPES[name].epochs)
    return replace(recipe, build=Watchful) if name == "default" and all_.watched else recipe


def fit(recipe: Recipe, seed: int, all_: Examples) -> Any:
    torch.manual_seed(seed)
    rng, model, train = np.random.default_rng(seed), recipe.build(), all_.labelled()
    if "conduct" not in model.INPUTS:  # or dropouts would leave it a face that it cannot see, and no more
        train = train.only("ecg", "gsr", "emg", "cp")
    weights, each, epochs = (
        class_weights(train.level3),
        ceil(len(train) / recipe.batch),
        recipe.passes(len(train)),
    )
    batches = [rows for _ in range(epochs) for rows in np.array_split(rng.permutation(len(train)), each)]
    optimiser = torch.optim.AdamW(
        model.parameters(), recipe.rate, (0.9, 0.98), weight_decay=recipe.decay, fused=True
    )
    warm_up = 1 + len(batches) // 20
    schedule = torch.optim.lr_scheduler.LambdaLR(
        optimiser, lambda n: min((n + 1) / warm_up, 1 - n / len(batches))
    )

    for rows in tqdm(batches, desc="training", unit=" batches", leave=False, disable=None):
        batch = train.take(rows)
        inputs = {
            name: torch.from_numpy(values)
            for name, values in with_dropouts(batch, rng, recipe.waveforms).items()
        }
        inputs["ecg"] *= torch.randint(2, (len(rows), 1)) * 2 - 1  # swapped leads must give the same answer
        inputs["context"] = inputs["context"] + recipe.jitter * torch.randn_like(inputs["context"])
        if "conduct" in model.INPUTS:
            inputs["conduct"] = inputs["conduct"] + 0.5 * recipe.jitter * torch.randn_like(inputs["conduct"])
        out = model(**{name: inputs[name] for name in model.INPUTS})
        surprise = _surprise(out["level7"], batch.levels) + _surprise(out["level3"], batch.level3)
        optimiser.zero_grad()
        (surprise * torch.from_numpy(weights[rows])).mean().backward()
        torch.nn.utils.clip_grad_norm_(model.parameters(), 1.0)
        optimiser.step()
        schedule.step()
    return model.eval()


@torch.no_grad()
def predict(model: Any, all_: Examples) -> Floats:
    """Seven probabilities for each window."""
    pieces = np.array_split(np.arange(len(all_)), 1 + len(all_) // 256)
    batches = (
        {name: torch.from_numpy(all_.inputs[name][rows]).float() for name in model.INPUTS} for rows in pieces
    )
    return np.concatenate([model(**batch)["level7"].numpy() for batch in batches])


def learner(recipe: Recipe, seed: int) -> Callable[[Examples], Callable[[Examples], Floats]]:
    return lambda train: partial(predict, fit(recipe, seed, train))


def _surprise(probabilities: torch.Tensor, levels: Any) -> torch.Tensor:
    return torch.nn.functional.nll_loss(
        torch.log(probabilities + 1e-6), torch.from_numpy(levels) - 1, reduction="none"
    )

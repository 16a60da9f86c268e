"""One simulated task: a construction, and how the person's trust moves as it goes up."""

from dataclasses import dataclass

import numpy as np

from edge.tower.risk import skew
from host_tools.sim.construction import SHAPES, Construction, build

# What is built, and how far off the person steers a block, in millimetres.
DIFFICULTIES = {"low": ("pyramid", 2.0), "medium": ("bridge", 5.0), "high": ("column", 7.5)}


@dataclass(frozen=True)
class Task:
    construction: Construction
    trust: list[float]  # during each block's step


def simulate(difficulty: str, disposition: float, rng: np.random.Generator) -> Task:
    """Trust starts near the person's disposition, grows with straight blocks and falls with skewed ones."""
    shape, error_mm = DIFFICULTIES[difficulty]
    construction = build(SHAPES[shape], error_mm * rng.uniform(0.6, 1.3), rng)
    trust = [float(np.clip(disposition + rng.normal(0, 1.0), 1, 7))]
    for block in construction.blocks[:-1]:
        change = 0.3 - min(1.3, skew(block.layer, block.offset) / 28) + rng.normal(0, 0.2)
        trust.append(float(np.clip(trust[-1] + change, 1, 7)))
    return Task(construction, trust)

"""What learning agents are told about spiders and flies."""

from typing import TYPE_CHECKING

import numpy as np

from ...core.problems.tuning import Settings, Tuning

if TYPE_CHECKING:
    from .model import SpidersAndFlies

SETTINGS: Settings = {
    "actor-critic": {
        "steps": 3_000_000,
        "n_envs": 256,
        "n_steps": 32,
        "gamma": 0.95,
        "gae_lambda": 0.8,
        "ent_coef": 0.01,
        "learning_rate": 3e-3,
    },
    "imitation": {"steps": 500_000, "net_arch": [64, 64]},
}


def of(model: "SpidersAndFlies") -> Tuning:
    size = 2 * model.spiders + 3 * model.flies
    return Tuning(SETTINGS, typical=(np.full(size, 0.5), np.full(size, 0.3)))

"""What learning agents are told about parking."""

import numpy as np
from gymnasium import spaces

from ...core.problems.tuning import Settings
from .kernels import BELIEF

SETTINGS: Settings = {
    "actor-critic": {
        "steps": 3_000_000,
        "n_envs": 256,
        "n_steps": 32,
        "gamma": 1.0,
        "ent_coef": 0.02,
        "learning_rate": 3e-3,
    },
    "policy-iteration": {"steps": 1_500_000, "rounds": 40},
    "ars": {"n_envs": 256, "steps": 10_000_000, "learning_rate": 0.2, "delta_std": 0.3},
}
RAW = spaces.Box(0, 1, (BELIEF + 1,), np.float32)

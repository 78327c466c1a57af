"""What learning agents are told about cruise control."""

from typing import TYPE_CHECKING

import numpy as np

from ...core.problems.tuning import Settings, Tuning
from .kernels import PAST

if TYPE_CHECKING:
    from .model import CruiseControl

SETTINGS: Settings = {
    "actor-critic": {
        "steps": 6_000_000,
        "n_envs": 128,
        "n_steps": 32,
        "batch_size": 512,
        "n_epochs": 4,
        "gamma": 0.7,
        "gae_lambda": 0.7,
        "log_std_init": -2.5,
        "learning_rate": 2e-3,
    },
    "ars": {"steps": 40_000_000, "learning_rate": 0.01, "delta_std": 0.02},
    "imitation": {"steps": 100_000, "n_envs": 50},
    "policy-iteration": {"steps": 200_000, "n_envs": 64, "simulations": 2, "horizon": 2},
}


def of(model: "CruiseControl") -> Tuning:
    """Random play leaves the target far behind, so its observations are not typical."""
    lows = np.array(model.rules.lows)
    highs = np.array(model.rules.highs)
    a, b, target = (lows + highs) / 2
    widths = np.maximum(highs - lows, 1e-3)
    speed = (target, widths[2] + b)
    error = (0, b / 5)
    throttle = ((1 - a) * target / b, 0.2)
    entries = [speed, speed, error, *[error] * PAST, *[throttle] * PAST, (0.5, 3)]
    entries += [(a, widths[0] / 3), (b, widths[1] / 3)] * model.has_readings
    centre, spread = np.array(entries).T
    return Tuning(SETTINGS, (centre, spread))

"""What learning agents are told about a linear-quadratic problem."""

from typing import TYPE_CHECKING

import numpy as np

from ...core.problems.tuning import Settings, Tuning

if TYPE_CHECKING:
    from .model import LinearQuadratic

SETTINGS: Settings = {
    "actor-critic": {
        "n_envs": 128,
        "n_steps": 40,
        "gamma": 0.9,
        "gae_lambda": 0.8,
        "log_std_init": -2.0,
    },
    "policy-iteration": {"steps": 50_000, "rounds": 5, "simulations": 4, "horizon": 1},
    "imitation": {"steps": 50_000},
}


def of(model: "LinearQuadratic") -> Tuning:
    """The starts' distance from the target is typical. Random play may diverge."""
    centre = model.linear.target
    spread = np.maximum(abs(model.x0_min - centre), abs(model.x0_max - centre))
    spread = spread + np.sqrt(np.diag(model.linear.noise_cov))
    if model.noisy:
        centre = np.r_[model.C @ centre, np.zeros(model.inputs)]
        spread = np.r_[abs(model.C) @ spread, model.control_scale()]
    spread = np.where(spread > 0, spread, spread.max() or 1.0)
    return Tuning(SETTINGS, (np.r_[centre, 0.5], np.r_[spread, 1.0]))

"""What learning agents are told about cruise control."""

from ...core.problems.tuning import Settings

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

"""What learning agents are told about spiders and flies."""

from ...core.problems.tuning import Settings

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

"""What learning agents are told about Wordle."""

from ...core.problems.tuning import Settings

SETTINGS: Settings = {
    "actor-critic": {
        "steps": 400_000,
        "n_envs": 256,
        "n_steps": 16,
        "gamma": 0.9,
        "gae_lambda": 0.8,
        "ent_coef": 0.01,
        "learning_rate": 2e-3,
        "n_epochs": 3,
        "net_arch": [128],
    },
    "policy-iteration": {"steps": 20_000, "rounds": 5},
    "imitation": {"steps": 20_000},
}

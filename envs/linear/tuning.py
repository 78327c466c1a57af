"""What learning agents are told about a linear-quadratic problem."""

from ...core.problems.tuning import Settings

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

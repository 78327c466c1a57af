"""Each algorithm's settings: general defaults, then the problem's tuning, then the user's."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

from ...core import checks
from ...core.errors import InputError
from ...core.problems.tuning import Tuning
from .network import ACTIVATIONS

MAX_STEPS = 10**12
MAX_WIDTH = 4096
MAX_DEPTH = 8

_ACTOR_CRITIC = {
    "steps": 1_000_000, "n_envs": 64, "n_steps": 64, "learning_rate": 1e-3, "gamma": 0.99,
    "gae_lambda": 0.95, "ent_coef": 0.0, "vf_coef": 0.5, "max_grad_norm": 0.5,
    "log_std_init": -1.0, "net_arch": [64, 64], "activation": "tanh",
}  # fmt: skip
_PPO = _ACTOR_CRITIC | {"batch_size": 1024, "n_epochs": 5, "clip_range": 0.2}
_FITTED = {
    "n_envs": 256, "rounds": 10, "n_epochs": 4, "batch_size": 512, "learning_rate": 3e-3,
    "net_arch": [128, 128], "activation": "relu",
}  # fmt: skip
DEFAULTS: dict[str, dict[str, Any]] = {
    "ppo": _PPO,
    "a2c": _ACTOR_CRITIC,
    "maskable-ppo": _PPO,
    "recurrent-ppo": _PPO | {"lstm_hidden_size": 64},
    "ars": {
        "steps": 2_000_000, "n_envs": 64, "n_delta": 8, "n_top": 4, "learning_rate": 0.03,
        "delta_std": 0.05, "net_arch": [], "activation": "tanh",
    },
    "imitation": _FITTED | {"steps": 200_000},
    "policy-iteration": _FITTED | {
        "steps": 300_000, "td_lambda": 0.5, "exploration": 0.3, "horizon": 3, "simulations": 16,
    },
}  # fmt: skip
ACTOR_CRITICS = ("ppo", "a2c", "maskable-ppo", "recurrent-ppo")
OWN = {"a2c": {"n_steps": 8}, "recurrent-ppo": {"steps": 500_000}}
"""Where the tuning that actor-critics share does not suit an algorithm."""


def _widths(name: str, value: object) -> list[int]:
    widths = list(value) if isinstance(value, list | tuple) else [value]
    checks.integer(f"The number of layers in {name}", len(widths), 0, MAX_DEPTH)
    return [checks.integer(f"Each width in {name}", width, 1, MAX_WIDTH) for width in widths]


def _whole(least: int, most: int) -> Callable[[str, Any], int]:
    return partial(checks.integer, least=least, most=most)


def _real(least: float, most: float) -> Callable[[str, Any], float]:
    return partial(checks.number, least=least, most=most)


CHECKS: dict[str, Callable[[str, Any], Any]] = {
    "steps": _whole(1, MAX_STEPS),
    **dict.fromkeys(("n_envs", "n_steps", "n_delta", "n_top", "simulations"), _whole(1, 2**16)),
    **dict.fromkeys(("n_epochs", "rounds"), _whole(1, 10_000)),
    **dict.fromkeys(("gamma", "gae_lambda", "td_lambda", "exploration"), _real(0, 1)),
    **dict.fromkeys(("learning_rate", "clip_range", "delta_std"), _real(1e-12, 10)),
    **dict.fromkeys(("ent_coef", "vf_coef"), _real(0, 100)),
    "batch_size": _whole(2, 2**20),
    "horizon": _whole(0, 10_000),
    "lstm_hidden_size": _whole(1, MAX_WIDTH),
    "max_grad_norm": _real(1e-12, 1e12),
    "log_std_init": _real(-20, 5),
    "net_arch": _widths,
    "activation": partial(checks.choice, valid=ACTIVATIONS),
}


def settle(algo: str, tuning: Tuning, given: Mapping[str, Any]) -> dict[str, Any]:
    checks.known_options(algo, given, DEFAULTS[algo])
    shared = tuning.settings.get("actor-critic", {}) if algo in ACTOR_CRITICS else {}
    chosen = {**DEFAULTS[algo], **shared, **OWN.get(algo, {}), **tuning.settings.get(algo, {})}
    chosen |= given
    settings = {name: CHECKS[name](name, chosen[name]) for name in DEFAULTS[algo]}
    if settings["n_envs"] * settings.get("n_steps", 2) < 2:
        raise InputError("An update needs at least two steps: raise n_envs or n_steps.")
    return settings

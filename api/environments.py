"""Environments by name, and the models behind them."""

from typing import Any

import gymnasium as gym

from .core.errors import InputError, unknown
from .core.model import Model
from .registration import ENVIRONMENTS, env_id


def make_env(name: str, options: dict[str, Any]) -> gym.Env[Any, Any]:
    """An environment from its short name, in any letter case, or from any Gymnasium id."""
    plain = name.lower().replace("_", "").replace("-", "").removeprefix("rollahead/")
    for short in ENVIRONMENTS:
        if plain.removesuffix("v0") == short.lower():
            name = env_id(short)
    if ":" not in name and name not in gym.registry:
        raise unknown("environment", name, ENVIRONMENTS)
    try:
        return gym.make(name, disable_env_checker=True, **options)
    except (gym.error.Error, ModuleNotFoundError) as error:
        raise InputError(f"Cannot make {name}: {error}") from error


def model_of(env: gym.Env[Any, Any] | Model) -> Model:
    model = getattr(env.unwrapped, "model", None) if isinstance(env, gym.Env) else env
    if not isinstance(model, Model):
        raise InputError(
            f"{type(getattr(env, 'unwrapped', env)).__name__} has no rollahead model to plan on. "
            "Write the problem as a plain class, and use rollahead.ModelEnv(rollahead.lift(...))."
        )
    return model

"""The environments' Gymnasium ids."""

from typing import Any

import gymnasium as gym

from .core.errors import InputError, unknown

# name: (folder under envs/, step limit of a problem that has no clock of its own)
ENVIRONMENTS = {
    "SpidersAndFlies": ("spiders", 100_000),
    "Parking": ("parking", None),
    "Wordle": ("wordle", None),
    "LinearQuadratic": ("linear", None),
    "CruiseControl": ("cruise", None),
}


def env_id(name: str) -> str:
    return f"rollahead/{name}-v0"


def register_all() -> None:
    for name, (folder, limit) in ENVIRONMENTS.items():
        entry_point = f"rollahead.envs.{folder}.env:{name}Env"
        gym.register(env_id(name), entry_point, max_episode_steps=limit)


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

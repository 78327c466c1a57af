"""The entry points of `gym.make_vec`: each environment's name is an attribute of this module."""

from collections.abc import Callable
from functools import partial
from typing import Any

import gymnasium as gym

from .core.errors import InputError
from .registration import ENVIRONMENTS, env_id


def __getattr__(name: str) -> Any:
    if name not in ENVIRONMENTS:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return partial(make_vector, partial(gym.make, env_id(name)))


def make_vector(
    make: Callable[..., gym.Env[Any, Any]],
    /,
    num_envs: int,
    max_episode_steps: int | None = None,
    autoreset_mode: Any = "NextStep",
    render_mode: str | None = None,
    **options: Any,
) -> gym.vector.VectorEnv[Any, Any, Any]:
    if render_mode is not None:
        raise InputError("To render several copies, give make_vec vectorization_mode='sync'.")
    env: Any = make(**options).unwrapped
    return env.vector(num_envs, max_episode_steps, autoreset_mode)

"""A stand-in for the model of an environment that can be learned on, but not simulated."""

from typing import Any, NoReturn

import gymnasium as gym
from gymnasium import spaces

from ...core.errors import InputError
from ...core.model import Model


class Opaque(Model):
    """Spaces, and nothing else."""

    def __init__(self, observed: spaces.Space[Any], controlled: spaces.Space[Any]) -> None:
        self.observation_space, self.control_space = observed, controlled

    def initial(self, *_: Any) -> NoReturn:
        raise InputError("This needs a rollahead environment with its own observation, unwrapped.")

    step = initial  # type: ignore[assignment]


def model_behind(env: gym.Env[Any, Any]) -> Model:
    model = getattr(env.unwrapped, "model", None)
    if isinstance(model, Model) and model.observation_space == env.observation_space:
        return model
    return Opaque(env.observation_space, env.action_space)

"""A stand-in for the model of an environment that can be learned on, but not simulated."""

from typing import Any, NoReturn

import gymnasium as gym
from gymnasium import spaces

from ..errors import InputError
from ..model import Model

CHANGES = {
    gym.ObservationWrapper: "observation",
    gym.ActionWrapper: "action",
    gym.RewardWrapper: "reward",
}


class SpacesOnly(Model):
    """Spaces, and nothing else."""

    def __init__(self, observed: spaces.Space[Any], controlled: spaces.Space[Any]) -> None:
        self.observation_space = observed
        self.control_space = controlled

    def initial(self, *_: Any) -> NoReturn:
        raise InputError("This needs a rollahead environment with its own observation, unwrapped.")

    step = initial  # type: ignore[assignment]


def departure(env: gym.Env[Any, Any]) -> str | None:
    """How a wrapper makes the environment differ from its model, if one does."""
    while isinstance(env, gym.Wrapper):
        for kind, what in CHANGES.items():
            if isinstance(env, kind):
                return f"{type(env).__name__} changes the {what}"
        env = env.env
    return None


def model_behind(env: gym.Env[Any, Any]) -> Model:
    model = getattr(env.unwrapped, "model", None)
    if (
        isinstance(model, Model)
        and model.observation_space == env.observation_space
        and not departure(env)
    ):
        return model
    return SpacesOnly(env.observation_space, env.action_space)

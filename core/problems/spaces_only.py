"""A stand-in for the model of an environment that can be learned on, but not simulated."""

from typing import Any, NoReturn

import gymnasium as gym
from gymnasium import spaces

from ..errors import InputError
from ..model import Model
from .layers import changing_wrappers, has_own_masks, package_of
from .overrides import deciding_method

CHANGES = {
    gym.ObservationWrapper: "observation",
    gym.ActionWrapper: "action",
    gym.RewardWrapper: "reward",
}
RULES = ("step", "reset", "_advance", "action_masks")


class SpacesOnly(Model):
    """Spaces, and nothing else."""

    def __init__(self, observed: spaces.Space[Any], controlled: spaces.Space[Any]) -> None:
        self.observation_space = observed
        self.control_space = controlled

    def initial(self, *_: Any) -> NoReturn:
        raise InputError("This needs a rollahead environment with its own observation, unwrapped.")

    step = initial  # type: ignore[assignment]


def departure(env: gym.Env[Any, Any]) -> str | None:
    """How a wrapper or a subclass may make the environment differ from its model, if one does."""
    if wrappers := changing_wrappers(env):
        return ", and ".join(map(_change_by, reversed(wrappers)))
    for name in RULES:
        if _overrides(env.unwrapped, name):
            return f"{type(env.unwrapped).__name__} has a {name} of its own"
    return None


def misleads_policies(env: gym.Env[Any, Any]) -> bool:
    """Whether a change is known to touch the observations, the actions or which ones are legal."""
    return any(
        isinstance(each, gym.ObservationWrapper | gym.ActionWrapper) or has_own_masks(each)
        for each in changing_wrappers(env)
    ) or _overrides(env.unwrapped, "action_masks")


def _overrides(simulator: gym.Env[Any, Any], name: str) -> bool:
    """Whether it is a subclass of one of ours, whose own method does more than watch."""
    method = deciding_method(simulator, name)
    is_ours = any(package_of(kind) == "rollahead" for kind in type(simulator).__mro__)
    return is_ours and method is not None and package_of(method) != "rollahead"


def _change_by(wrapper: gym.Env[Any, Any]) -> str:
    what = next((what for kind, what in CHANGES.items() if isinstance(wrapper, kind)), None)
    change = f"changes the {what}" if what else "may change the problem"
    return f"{type(wrapper).__name__} {change}"


def model_behind(env: gym.Env[Any, Any]) -> Model:
    model = getattr(env.unwrapped, "model", None)
    if (
        isinstance(model, Model)
        and model.observation_space == env.observation_space
        and not departure(env)
    ):
        return model
    return SpacesOnly(env.observation_space, env.action_space)

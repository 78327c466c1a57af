"""How networks meet a problem whose observations are Python objects: through its features."""

from typing import Any, SupportsFloat

import gymnasium as gym
import numpy as np
from gymnasium import spaces

from ..errors import InputError
from ..model import Anything, Model, as_observations
from ..types import Array, Controls, Mask, States
from .layers import Env, time_limit

LARGEST = float(np.finfo(np.float32).max)


def needs_features(model: object) -> bool:
    """Whether it is a model whose observations no network can read, as a plain class's are."""
    return isinstance(model, Model) and isinstance(model.observation_space, Anything)


def feature_space(model: Model) -> spaces.Box:
    if not model.has("features"):
        raise InputError(
            "Networks and vector environments need numbers. Add a method features(self, state) to "
            "the class, which returns a list of numbers that describe the state."
        )
    width = model.features(model.initial(np.random.default_rng(0), 1)).shape[1]
    if not width:
        raise InputError("features must return at least one number.")
    return spaces.Box(-LARGEST, LARGEST, (width,), np.float32)


def features_in(space: spaces.Space[Any], model: Model, states: States) -> Array:
    """The features of each state, as members of their space."""
    features = model.features(states)
    if features.shape[1:] != space.shape:
        raise InputError(
            f"features must return equally many numbers for each state, not {features.shape[1]} "
            f"for one and {spaces.flatdim(space)} for another."
        )
    if not (fits := np.abs(features) <= LARGEST).all():
        row = int(fits.all(axis=1).argmin())
        raise InputError(
            f"features must return finite numbers, not {features[row].tolist()} for the state "
            f"{model.observe(states[row : row + 1])[0]!r}."
        )
    return features.astype(np.float32)


def nearest_legal(model: Model, controls: Controls, legal: Mask) -> Controls:
    """Each choice if it is legal, or else the nearest that is. Of two, the earlier."""
    start = model.control_set.listed().start
    distances = np.abs(np.arange(legal.shape[-1]) - (controls - start)[..., None])
    return start + np.where(legal, distances, legal.shape[-1]).argmin(axis=-1)


class FeatureObservation(gym.Wrapper[Array, Any, Any, Any], gym.utils.RecordConstructorArgs):
    """A plain class's environment as learning libraries need it: it shows the state's `features`.

    An illegal action is replaced by the nearest legal one. An episode with no time limit is
    truncated after the class's `max_stages`. The step that ends an episode repeats the features
    from before it, since a final state need not have any.

    Args:
        env: The environment of a class that has `features(state)`.
    """

    def __init__(self, env: Env) -> None:
        model = getattr(env.unwrapped, "model", None) if isinstance(env, gym.Env) else None
        if not isinstance(model, Model):
            raise InputError(
                "FeatureObservation takes a rollahead environment, such as "
                f"rollahead.ModelEnv(rollahead.lift(problem)), not {type(env).__name__}."
            )
        if (
            env.observation_space != model.observation_space
            or env.action_space != env.unwrapped.action_space
        ):
            raise InputError("Put FeatureObservation inside the wrappers that change the spaces.")
        gym.utils.RecordConstructorArgs.__init__(self)
        super().__init__(env)
        self.model = model
        self.observation_space = feature_space(model)
        self.limit = time_limit(env) or model.max_stages
        self._stage = 0
        self._legal: Mask | None = None

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Array, dict[str, Any]]:
        observation, info = self.env.reset(seed=seed, options=options)
        self._stage = 0
        self._see(observation, info)
        return self._features.copy(), info

    def step(self, action: Any) -> tuple[Array, SupportsFloat, bool, bool, dict[str, Any]]:
        if self._legal is not None and self.action_space.contains(action):
            action = nearest_legal(self.model, np.asarray(action, np.int64), self._legal)
        observation, reward, terminated, truncated, info = self.env.step(action)
        self._stage += 1
        if not terminated:
            self._see(observation, info)
        truncated = truncated or self._stage >= self.limit
        return self._features.copy(), reward, terminated, truncated, info

    def _see(self, observation: Any, info: dict[str, Any]) -> None:
        model = self.model
        self.states = model.state_of(as_observations(model.observation_space, [observation]))
        self._features = features_in(self.observation_space, model, self.states)[0]
        self._legal = info["action_mask"].astype(bool) if "action_mask" in info else None


def for_networks(env: Env) -> Env:
    """The environment as it is, or with its features if its observations are Python objects."""
    return FeatureObservation(env) if isinstance(env.observation_space, Anything) else env

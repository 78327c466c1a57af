"""What the models of other people's environments share."""

from abc import abstractmethod
from collections.abc import Callable
from typing import Any

import numpy as np
from gymnasium import spaces

from ...core.errors import InputError
from ...core.model import Model
from ...core.policy import ForEach
from ...core.problems.layers import Env, all_layers, name_of, time_limit
from ...core.types import Array, Floats, States


class GymModel(Model):
    """Users' policies and values take one observation, as those written for Gymnasium do."""

    line_up: tuple[str, ...]
    episodes: int

    def __init__(self, env: Env) -> None:
        self.control_space = control_space(env)
        self.observation_space = env.observation_space
        self.limit = time_limit(env)
        self.max_stages = self.limit or self.max_stages

    @abstractmethod
    def mirrors(self, env: Env) -> bool:
        """Whether this is the model of that environment."""

    def on_batches(
        self, function: Callable[..., Any], convert: Callable[[Any], Any]
    ) -> Callable[[States], Any]:
        if getattr(function, "batched", False):
            return function
        return ForEach(function, self.observe, convert)


class Clocked(GymModel):
    """The observation shows all but the time. A state's last entry is the steps that are left."""

    @abstractmethod
    def untimed(self, observations: Array) -> Array:
        """The states behind observations, without the time."""

    def timed(self, untimed: Array, steps: int = 0) -> States:
        """The states after this many steps. Without a limit, one more step is always left."""
        return np.column_stack([untimed, np.full(len(untimed), (self.limit or steps + 1) - steps)])

    def tick(self, states: States) -> Floats:
        return states[:, -1] - (self.limit is not None)

    def state_of(self, observations: Array) -> States:
        return self.timed(self.untimed(observations))

    def observer(self) -> "Clock | None":
        return Clock(self) if self.limit else None


class Clock:
    """Counts an episode's steps."""

    def __init__(self, model: Clocked) -> None:
        self.model = model
        self.steps = -1

    def see(self, observation: Array) -> States:
        self.steps += 1
        if self.steps == self.model.limit:
            raise InputError(
                f"The agent has counted past the time limit of {self.model.limit:,} steps. Call "
                "agent.reset() at the start of each episode."
            )
        return self.model.timed(self.model.untimed(np.asarray(observation)[None]), self.steps)


def control_space(env: Env) -> spaces.Space[Any]:
    """The action space. Where `ClipAction` has removed its bounds, the bounded one inside."""
    space = env.action_space
    if isinstance(space, spaces.Discrete | spaces.MultiDiscrete):
        if len(space.shape or ()) <= 1 and not np.any(space.start):
            return space
    elif isinstance(space, spaces.Box) and len(space.shape) == 1 and space.dtype.kind == "f":
        for inner in (layer.action_space for layer in all_layers(env)):
            if isinstance(inner, spaces.Box) and inner.shape == space.shape and inner.is_bounded():
                return inner
    raise InputError(
        f"The actions of {name_of(env)} are {space}. Planners need Discrete or MultiDiscrete ones "
        "from 0, or a bounded one-dimensional Box of floats. Convert them with "
        "gymnasium.wrappers.TransformAction."
    )

"""What the models of other people's environments share."""

import copy
from abc import abstractmethod
from collections.abc import Callable
from typing import Any

import numpy as np
from gymnasium import spaces

from ...core.errors import InputError
from ...core.model import Model
from ...core.policy import ForEach
from ...core.problems.layers import Env, all_layers, full_name_of, time_limit
from ...core.types import Array, Floats, States
from .original import Original


class GymModel(Model):
    """Users' policies and values take one observation, as those written for Gymnasium do."""

    line_up: tuple[str, ...]
    episodes: int

    def __init__(self, env: Env) -> None:
        self.control_space = control_space(env)
        self.observation_space = unenforced(env.observation_space)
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

    original: Original

    @abstractmethod
    def begins_anew(self, previous: Any, observation: Any) -> bool:
        """Whether an observation can begin an episode, and cannot follow the previous one."""

    @abstractmethod
    def is_shown_by(self, simulator: Any, observation: Any) -> bool:
        """Whether this is the present observation of an unwrapped environment."""

    @abstractmethod
    def untimed(self, observations: Array) -> Array:
        """The states behind observations, without the time."""

    def timed(self, untimed: Array, steps: int = 0) -> States:
        """The states after this many steps. Without a limit, one more step is always left."""
        return np.column_stack([untimed, np.full(len(untimed), (self.limit or steps + 1) - steps)])

    def tick(self, states: States) -> Floats:
        return states[:, -1] - (self.limit is not None)

    def state_of(self, observations: Array) -> States:
        self.original.refuse_changes()
        return self.timed(self.untimed(observations))

    def observer(self) -> "Clock | None":
        return Clock(self) if self.limit else None


class Clock:
    """Counts an episode's steps, and notices a new episode even if the agent is not reset."""

    def __init__(self, model: Clocked) -> None:
        self.model = model
        self.steps = -1
        self._previous: Any = None
        self._has_agreed = False
        self._has_differed = False

    def see(self, observation: Array) -> States:
        model = self.model
        untimed = model.untimed(np.asarray(observation)[None])
        self.steps += 1
        if self.steps and model.begins_anew(self._previous, observation):
            self.steps = 0
        self._follow_original(observation)
        self._previous = np.copy(observation)
        model.original.refuse_changes(thorough=self.steps == 0)
        if self.steps >= (model.limit or 0):
            raise InputError(
                f"The agent has counted past the time limit of {model.limit:,} steps. Call "
                "agent.reset() at the start of each episode."
            )
        return model.timed(untimed, self.steps)

    def _follow_original(self, observation: Array) -> None:
        """Once the original has moved in step with the observations, its own count is the one."""
        original = self.model.original
        if original.clock is None or not self.model.is_shown_by(original.simulator, observation):
            self._has_differed = True
        elif not self._has_differed:
            elapsed = original.clock._elapsed_steps or 0
            self._has_agreed |= elapsed == self.steps > 0
            if self._has_agreed:
                self.steps = min(elapsed, original.clock._max_episode_steps - 1)


def unenforced(space: spaces.Space[Any]) -> spaces.Space[Any]:
    """An equal space, which agents let an observation leave, as Gymnasium does."""
    twin: Any = copy.copy(space)
    twin.enforces_bounds = False
    return twin


def with_bounds(space: spaces.Box, reach: Any) -> spaces.Space[Any]:
    """The space, whose bounds are enforced only if they hold plus or minus `reach`."""
    reach = np.asarray(reach, space.dtype)
    holds = (space.low <= -reach).all() and (space.high >= reach).all()
    return space if holds else unenforced(space)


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
        f"The actions of {full_name_of(env)} are {space}. Planners need Discrete or "
        "MultiDiscrete ones from 0, or a bounded one-dimensional Box of floats. Convert them with "
        "gymnasium.wrappers.TransformAction."
    )

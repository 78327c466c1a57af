"""The agent contract: observations in, decisions out."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np

from . import checks
from .errors import InputError
from .model import Model
from .noise import derive
from .spaces import as_observations
from .types import Array, Controls, Floats, Ints, States


@dataclass(frozen=True, eq=False)
class Decision:
    """An action, with the reasoning behind it."""

    action: Any
    base_action: Any = None
    """What the base policy would have done."""
    controls: Controls = field(default_factory=lambda: np.empty(0, np.int64))
    """The controls that were compared."""
    q_factors: Floats = field(default_factory=lambda: np.empty(0))
    """The expected cost-to-go of each."""
    std_errors: Floats = field(default_factory=lambda: np.empty(0))
    """The standard error of each Q-factor; 0 where it is exact."""
    components: Ints | None = None
    """With one agent at a time: whose move each control tries; -1 for the base policy's control."""
    notes: tuple[str, ...] = ()
    """Caveats, such as a simulation that was stopped at its cap."""


class Agent(ABC):
    """Chooses actions from observations, with random numbers of its own."""

    def __init__(self, model: Model, seed: int = 0) -> None:
        if not isinstance(model, Model):
            raise InputError(
                f"An agent takes a Model, not {type(model).__name__}: pass env.unwrapped.model, "
                "or rollahead.lift(problem) for a plain class."
            )
        self.model = model
        self.seed = checks.integer("seed", seed, 0)
        self._episode = self._stage = 0

    def reset(self, seed: int | None = None) -> None:
        """Begin an episode. With a seed, its decisions do not depend on earlier episodes."""
        self._episode = self._episode + 1 if seed is None else checks.integer("seed", seed, 0)
        self._stage = 0

    @abstractmethod
    def decide(self, observation: Any) -> Decision: ...

    def act(self, observation: Any) -> Any:
        return self.decide(observation).action

    @abstractmethod
    def act_batch(self, observations: Array, episode_start: Array) -> Controls:
        """One action for each of several episodes that run side by side."""

    def predict(
        self,
        observation: Any,
        state: Any = None,
        episode_start: Array | None = None,
        deterministic: bool = True,
    ) -> tuple[Array, Any]:
        """Stable-Baselines3's interface, for one observation or a batch."""
        space = self.model.observation_space
        if space.shape is None or np.ndim(observation) <= len(space.shape):
            if episode_start is not None and np.any(episode_start):
                self.reset()
            return np.asarray(self.act(observation)), state
        observations = as_observations(space, observation)
        starts = self._stage == 0 if episode_start is None else episode_start
        return self.act_batch(observations, np.broadcast_to(starts, len(observations))), state

    def _next_seed(self) -> int:
        """The next decision's seed, unrelated to an environment's even if both were given 0."""
        self._stage += 1
        return derive("agent", self.seed, self._episode, self._stage)


class PolicyAgent(Agent):
    """An agent whose decision depends on the state alone. Called on states, it is a `Policy`."""

    def __init__(self, model: Model, seed: int = 0, opener: object = None) -> None:
        super().__init__(model, seed)
        self.opener = None if opener is None else model.parse_control(opener)

    @abstractmethod
    def choose(self, states: States, seed: int) -> Controls:
        """A control for each state."""

    @abstractmethod
    def exact(self) -> Self:
        """This agent with exact expectations. Raises `InputError` if it must sample."""

    def explain(self, states: States, seed: int) -> Decision:
        """The decision in a batch of one state."""
        return Decision(as_action(self.choose(states, seed)[0]))

    def __call__(self, states: States) -> Controls:
        return self.choose(states, derive("policy", self.seed))

    def decide(self, observation: Any) -> Decision:
        observations = as_observations(self.model.observation_space, [observation])
        return self._decide(self.model.state_of(observations), first=self._stage == 0)

    def act_batch(self, observations: Array, episode_start: Array) -> Controls:
        rows = zip(self.model.state_of(observations)[:, None], episode_start, strict=True)
        return np.array([self._decide(states, first).action for states, first in rows])

    def _decide(self, states: States, first: bool) -> Decision:
        seed = self._next_seed()
        if first and self.opener is not None:
            return Decision(as_action(self.opener))
        return self.explain(states, seed)


def as_action(control: Any) -> Any:
    """A control as Gymnasium users hold it: an int, or an array of their own."""
    return np.array(control) if np.ndim(control) else int(control)

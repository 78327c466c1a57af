"""The agent contract: observations in, decisions out."""

import copy
from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from typing import Any, Self

import gymnasium as gym
import numpy as np

from . import checks
from .errors import InputError
from .model import Model
from .numerics.noise import derive
from .spaces import as_action, as_observations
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


@dataclass(frozen=True, eq=False, kw_only=True)
class Plan(Decision):
    """The decision of an agent that plans a sequence of continuous controls."""

    control: Floats
    """The first control in float64. `action` is the same in the action space's type."""
    planned_controls: Floats
    """(stages, controls)."""
    trajectory: Array
    """The states that the plan expects, starting with the present one."""
    feasible: bool = True
    """Whether the plan keeps every constraint."""


class Agent(ABC):
    """Chooses actions from observations, with random numbers of its own."""

    privileged = False
    """Whether it reads the hidden truth. Such an agent is a yardstick, not a competitor."""

    def __init__(self, model: Model, seed: int = 0) -> None:
        if not isinstance(model, Model):
            raise InputError(
                f"An agent takes a Model, not {type(model).__name__}: pass env.unwrapped.model, "
                "or rollahead.lift(problem) for a plain class."
            )
        self.model = model
        self.privileged = self.privileged or model.privileged
        self.seed = checks.integer("seed", seed, 0)
        self._episode = self._stage = 0
        self._twins: list[Agent] = []
        self.observer = model.observer()

    def attach(self, env: gym.Env[Any, Any]) -> None:  # noqa: B027
        """Told which environment it will play. Only a privileged agent may keep it."""

    def reset(self, seed: int | None = None) -> None:
        """Begin an episode. With a seed, its decisions do not depend on earlier episodes."""
        self._episode = self._episode + 1 if seed is None else checks.integer("seed", seed, 0)
        self._stage = 0
        self.observer = self.model.observer()

    @abstractmethod
    def decide(self, observation: Any) -> Decision: ...

    def act(self, observation: Any) -> Any:
        return self.decide(observation).action

    def act_batch(self, observations: Array, episode_start: Array) -> Controls:
        """One action for each of several episodes that run side by side.

        Each is played by a twin of this agent, which keeps that episode's memory.
        """
        if len(self._twins) != len(observations):
            self._twins = []
            shared = {id(self.model): self.model}
            self._twins = [copy.deepcopy(self, dict(shared)) for _ in observations]
            episode_start = np.ones(len(observations), bool)
        seed = self._next_seed()
        for row in np.flatnonzero(episode_start):
            self._twins[row].reset(derive(seed, int(row)))
        rows = zip(self._twins, observations, strict=True)
        return np.array([twin.act(observation) for twin, observation in rows])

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

    def _perceive(self, observation: Any) -> States:
        """The state behind an observation, or the best estimate of it, as a batch of one."""
        observations = as_observations(self.model.observation_space, [observation])
        if self.observer is None:
            return self.model.state_of(observations)
        return self.observer.see(observations[0])

    def _action(self, control: Any) -> Any:
        return as_action(self.model.control_space, control)

    def _next_seed(self) -> int:
        """The next decision's seed, unrelated to an environment's even if both were given 0."""
        self._stage += 1
        return derive("agent", self.seed, self._episode, self._stage)


class PolicyAgent(Agent):
    """An agent whose decision depends on the state alone. Called on states, it is a `Policy`."""

    batched = True

    def __init__(self, model: Model, seed: int = 0, opener: object = None) -> None:
        super().__init__(model, seed)
        self.opener = None if opener is None else model.parse_control(opener)

    @abstractmethod
    def choose(self, states: States, seed: int) -> Controls:
        """A control for each state."""

    def exact(self) -> Self:
        """This agent with exact expectations. Raises `InputError` if it must sample."""
        return self

    def explain(self, states: States, seed: int) -> Decision:
        """The decision in a batch of one state."""
        return Decision(self._action(self.choose(states, seed)[0]))

    def __call__(self, states: States) -> Controls:
        return self.choose(states, derive("policy", self.seed))

    def decide(self, observation: Any) -> Decision:
        return self._decide(self._perceive(observation), first=self._stage == 0)

    def act_batch(self, observations: Array, episode_start: Array) -> Controls:
        if self.observer is not None:
            return super().act_batch(observations, episode_start)
        rows = zip(self.model.state_of(observations)[:, None], episode_start, strict=True)
        return np.array([self._decide(states, first).action for states, first in rows])

    def _decide(self, states: States, first: bool) -> Decision:
        seed = self._next_seed()
        if first and self.opener is not None:
            return Decision(self._action(self.opener))
        return self.explain(states, seed)

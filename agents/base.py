"""Agents that do not look ahead: one that follows a policy, and a fixed opening for any other."""

import copy
from typing import Any, Self

import gymnasium as gym
import numpy as np

from ..core.agent import Agent, AgentPolicy, Decision, PolicyAgent
from ..core.model import Model, as_observations
from ..core.policy import Policy
from ..core.types import Array, Controls, States


class BaseAgent(PolicyAgent):
    """Follows a base policy.

    Args:
        model: The problem.
        policy: A name from `model.policies`, `random`, a function, or another agent. By default the
            model's first.
        seed: Seeds a random policy.
    """

    def __init__(self, model: Model, policy: Any = None, *, seed: int = 0) -> None:
        super().__init__(model, seed)
        self.policy = model.policy(policy)
        self.privileged = self.policy.privileged

    @property
    def random(self) -> bool:
        return self.policy.noise_size > 0

    @property
    def plans(self) -> bool:
        return isinstance(self.policy, AgentPolicy) and self.policy.agent.plans

    def choose(self, states: States, seed: int) -> Controls:
        return self.policy(states, seed)

    def exact(self) -> Self:
        twin = copy.copy(self)
        twin.policy = self.policy.exact()
        return twin

    def as_policy(self) -> Policy:
        return self.policy


class RandomAgent(BaseAgent):
    """Picks among the legal controls uniformly.

    Args:
        model: The problem.
        seed: Seeds its picks.
    """

    def __init__(self, model: Model, *, seed: int = 0) -> None:
        super().__init__(model, "random", seed=seed)


class WithOpener(Agent):
    """Plays a fixed first control in each episode, and leaves the rest to another agent.

    The other agent's attributes can be read through it. As a base policy it is that agent alone.

    Args:
        agent: Any agent.
        opener: The first control, as an action or as a person would type it.
    """

    def __init__(self, agent: Agent, opener: object) -> None:
        super().__init__(agent.model, agent.seed)
        self.agent = agent
        self.opener = agent.model.parse_control(opener)
        self.privileged = agent.privileged
        del self.observer  # it is the other agent's

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_") or name == "agent":
            raise AttributeError(name)
        return getattr(self.agent, name)

    @property
    def plans(self) -> bool:
        return self.agent.plans

    def attach(self, env: gym.Env[Any, Any]) -> None:
        super().attach(env)
        self.agent.attach(env)

    def reset(self, seed: int | None = None) -> None:
        self._stage = 0
        self.agent.reset(seed)

    def decide(self, observation: Any) -> Decision:
        self.notice_start(as_observations(self.model.observation_space, [observation])[0])
        self._stage += 1
        if self._stage > 1:
            return self.agent.decide(observation)
        self.agent.skip(observation)
        return Decision(self.as_action(self.opener))

    def act_batch(self, observations: Array, episode_start: Array) -> Controls:
        self._stage += 1
        actions = np.array([self.as_action(self.opener)] * len(observations))
        later = np.flatnonzero(~episode_start.astype(bool))
        if self.agent.has_memory:  # it must see every observation
            actions[later] = self.agent.act_batch(observations, episode_start)[later]
        elif len(later):
            actions[later] = self.agent.act_batch(observations[later], episode_start[later])
        return actions

    def exact(self) -> Self:
        twin = copy.copy(self)
        twin.agent = self.agent.exact()
        return twin

    def as_policy(self) -> Policy:
        return self.agent.as_policy()

    def __call__(self, states: States) -> Controls:
        return self.as_policy()(states, self.seed)

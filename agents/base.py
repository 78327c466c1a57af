"""Agents that follow a policy without looking ahead."""

from typing import Self

from ..core.agent import PolicyAgent
from ..core.errors import InputError
from ..core.model import Model
from ..core.numerics import noise
from ..core.policy import RandomPolicy, key_for, resolve
from ..core.types import Controls, Policy, States


class BaseAgent(PolicyAgent):
    """Follows a base policy.

    Args:
        policy: A name from `model.policies`, `random`, or a function. By default the model's first.
        opener: A fixed first control.
    """

    def __init__(
        self,
        model: Model,
        policy: str | Policy | None = None,
        *,
        opener: object = None,
        seed: int = 0,
    ) -> None:
        super().__init__(model, seed, opener)
        self.policy = resolve(model, policy)
        self.privileged = getattr(self.policy, "privileged", False)
        if not isinstance(self.policy, RandomPolicy):
            self.key = key_for(model, self.policy)

    def choose(self, states: States, seed: int) -> Controls:
        return follow(self.policy, states, seed)

    def exact(self) -> Self:
        if isinstance(self.policy, RandomPolicy):
            raise InputError("A random policy must sample, so it cannot be evaluated exactly.")
        return self


class RandomAgent(BaseAgent):
    """Picks among the legal controls uniformly."""

    def __init__(self, model: Model, *, seed: int = 0) -> None:
        super().__init__(model, "random", seed=seed)


def follow(policy: Policy | RandomPolicy, states: States, seed: int) -> Controls:
    """A policy's controls; a random one draws from `seed`."""
    if isinstance(policy, RandomPolicy):
        streams = noise.streams(noise.derive("follow", seed), 0, len(states))
        return policy.sample(states, noise.draw(streams, 0, policy.noise_size))
    return policy(states)

"""What a policy may offer beyond mapping states to controls, and the random policy."""

from typing import Protocol, runtime_checkable

import numpy as np
from gymnasium import spaces

from .model import Model
from .types import Controls, Floats, Key, Policy, States, Streams
from .vetting import is_ours


@runtime_checkable
class Ranks(Protocol):
    """A policy that can name its runners-up, which gives rollout a shortlist."""

    def best(self, states: States, count: int) -> Controls:
        """The best legal controls, best first: (batch, count), padded with -1."""


@runtime_checkable
class Simulates(Protocol):
    """A policy with a compiled loop over the stages, which several threads may call at once."""

    @property
    def model(self) -> Model:
        """The model whose rules the loop has built in."""

    def simulate(
        self, states: States, controls: Controls, streams: Streams, stages: int
    ) -> tuple[Floats, int]:
        """Apply each control and then follow the policy, for at most `stages` stages in all.

        Returns the undiscounted costs, (batch, streams), and how many simulations had not ended.
        They must equal those of stepping the model on the numbers that `noise.draw` gives.
        """


def takes_batches(function: object) -> bool:
    """Whether it is one of the library's, or says by `batched = True` that it takes a batch.

    Models of plain classes and of other people's environments call any other function row by row.
    """
    return bool(getattr(function, "batched", is_ours(function)))


def key_for(model: Model, policy: Policy) -> Key:
    """The key under which states may merge while `policy` is followed.

    A policy that looks only at a part of the state which settles its own future offers that part
    as its `key`, and more states merge.
    """
    return getattr(policy, "key", model.key)


class RandomPolicy:
    """Picks among the legal controls uniformly, with random numbers that its caller supplies."""

    def __init__(self, model: Model) -> None:
        self.model = model
        self.noise_size = int(np.prod(model.control_space.shape or ()))

    def sample(self, states: States, noise: Floats) -> Controls:
        """`noise` is (batch, noise_size), in (0, 1)."""
        if isinstance(space := self.model.control_space, spaces.Box):
            return space.low + noise * (space.high.astype(float) - space.low)
        so_far = self.model.legal(states).cumsum(axis=-1, dtype=np.int32)
        total = so_far[..., -1:]
        return (so_far > noise.reshape(total.shape) * total).argmax(axis=-1)


def resolve(model: Model, policy: str | Policy | RandomPolicy | None) -> Policy | RandomPolicy:
    """The policy that an option names. None is the model's first, or `random` if it has none."""
    if policy is None:
        policy = next(iter(model.policies), "random")
    if isinstance(policy, RandomPolicy):
        return policy
    if isinstance(policy, str) and policy.lower() == "random" and policy not in model.policies:
        return RandomPolicy(model)
    return model.policy(policy)

"""The model contract: x' = f(x, u, w) with a cost, for a whole batch of states at once."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import Any, NamedTuple, Protocol, runtime_checkable

import numpy as np
from gymnasium import spaces

from . import checks
from .batches import row_keys
from .spaces import as_control, mask_shape, parse_numbers
from .types import Array, Controls, Disturbances, Floats, Ints, Keys, Mask, Policy, States, Value
from .vetting import vetted_policy, vetted_value

NEGLIGIBLE = 1e-9  # discounted play stops once the weight of its costs is below this


class Model(ABC):
    """A problem as planners see it.

    A model holds no random generator and no episode state, and never changes its arguments.
    A state is one row of an array, so cloning the simulator is copying that row.
    """

    control_space: spaces.Space[Any]
    """`Discrete`; `MultiDiscrete`, with a component for each agent; or a one-dimensional `Box`."""
    observation_space: spaces.Space[Any]
    noise_size: int = 0
    """How many uniform numbers `disturbance` takes for one state; 0 if nothing is random."""
    discount: float = 1.0
    max_stages: int = 1000
    """A simulation that has not ended by now is stopped, and the decision says so."""
    policies: Mapping[str, Policy] = {}
    """Base policies by name. The first is the default."""
    values: Mapping[str, Value] = {}
    """Approximations of the cost-to-go by name, for use as terminal values."""
    shortlist: int | None = None
    """How many controls rollout compares by default; None for all."""
    wide_dtype: type | None = None
    """The type in which users' functions get states whose own would overflow in arithmetic."""
    privileged = False
    """Whether a state may hold more than the observations reveal, as a copied simulator's does."""

    @abstractmethod
    def initial(self, rng: np.random.Generator, count: int) -> States:
        """Draw starting states."""

    @abstractmethod
    def step(
        self, states: States, controls: Controls, w: Disturbances
    ) -> tuple[States, Floats, Mask]:
        """The next states, the stage costs, and which episodes have ended."""

    def disturbance(self, states: States, controls: Controls, noise: Floats) -> Disturbances:
        """Make w from uniform numbers in (0, 1), shaped (batch, noise_size)."""
        return noise

    def legal(self, states: States) -> Mask:
        """Which controls each state allows: (batch, controls) or (batch, components, choices)."""
        shape = mask_shape(self.control_space)
        counts = np.reshape(getattr(self.control_space, "nvec", shape), (*shape[:-1], 1))
        return np.repeat((np.arange(shape[-1]) < counts)[None], len(states), axis=0)

    def key(self, states: States) -> Keys:
        """A hashable key for each state. States with equal keys merge in memos and tables."""
        return row_keys(states)

    def observe(self, states: States) -> Array:
        return states.copy()

    def state_of(self, observations: Array) -> States:
        """The inverse of `observe`."""
        return observations

    def observer(self) -> "Observer | None":
        """Where observations are too noisy for `state_of`: an estimator for one episode."""
        return None

    def control_scale(self) -> Floats:
        """How far a search over a continuous control should reach at first, along each axis."""
        assert isinstance(self.control_space, spaces.Box)
        half = (self.control_space.high.astype(float) - self.control_space.low) / 2
        return np.where(half < 1e5, half, 1.0)

    def parse_control(self, control: object) -> Array:
        """One control, from a member of the control space or from what a person would type."""
        numbers = parse_numbers(control) if isinstance(control, str) else control
        return as_control(self.control_space, numbers)

    def describe(self, control: Any) -> str:
        """One control in words."""
        return str(control)

    def policy(self, policy: str | Policy) -> Policy:
        """The batch policy that a name or a function stands for."""
        if not callable(policy):
            policy = self.policies[checks.choice("base policy", policy, self.policies)]
        return vetted_policy(policy, self.control_space, self.wide_dtype)

    def value(self, value: str | Value) -> Value:
        """The batch value function that a name or a function stands for."""
        if not callable(value):
            value = self.values[checks.choice("terminal value", value, self.values)]
        return vetted_value(value, self.wide_dtype)


class Observer(Protocol):
    """Estimates the state from an episode's observations, and from nothing else."""

    def see(self, observation: Array) -> States:
        """Take in the next observation. Returns the estimate, as a batch of one state."""


class Outcomes(NamedTuple):
    """Every disturbance that can occur, in one flat list."""

    rows: Ints
    """The row of the batch that each belongs to."""
    w: Disturbances
    probabilities: Floats


class FiniteModel(Model):
    """A model that lists its disturbances, so that expectations can be exact."""

    branching: int = 16
    """Roughly the most outcomes that one control has. It sizes the chunks of work."""

    @abstractmethod
    def outcomes(self, states: States, controls: Controls) -> Outcomes: ...

    @abstractmethod
    def starts(self) -> tuple[States, Floats]:
        """Every starting state, and its probability."""


@runtime_checkable
class Derived(Protocol):
    """A model that was made from an environment, rather than the other way round."""

    def mirrors(self, env: Any) -> bool:
        """Whether this is the model of that environment, wrappers and time limit included."""


@runtime_checkable
class HasNominal(Protocol):
    """A model with a typical disturbance, for certainty equivalence."""

    def nominal(self, states: States, controls: Controls) -> Disturbances: ...


@runtime_checkable
class Constrained(Protocol):
    """A model whose states should stay within limits that its costs do not enforce."""

    def violation(self, states: States) -> Floats:
        """How far each state lies outside; 0 inside."""


@runtime_checkable
class Summarised(Protocol):
    """A model whose states hold more than an optimal policy needs."""

    def sufficient_statistic(self, states: States) -> Keys:
        """States with equal keys have the same optimal Q-factors."""

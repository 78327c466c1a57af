"""The model contract: x' = f(x, u, w) with a cost, for a whole batch of states at once."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cached_property
from typing import Any, NamedTuple, Protocol, TypeAlias, TypeVar, final, runtime_checkable

import numpy as np
from gymnasium import spaces

from . import checks
from .controls import ContinuousControls, ControlSet, control_set_of
from .errors import InputError
from .numerics.jit import kernel
from .policy import FunctionPolicy, FunctionValue, Policy, RandomPolicy, Reads
from .types import (
    Array,
    Controls,
    Disturbances,
    Floats,
    Ints,
    Key,
    Keys,
    Mask,
    States,
    Streams,
    Value,
)

T = TypeVar("T")

NEGLIGIBLE = 1e-9  # discounted play stops once the weight of its costs is below this
CHUNK_ROWS = 2**16
CHUNK_BYTES = 2**24


class Simulations(NamedTuple):
    """What a model's own loop is asked to play: each state, on each of its streams."""

    states: States
    controls: Controls | None
    """Those of the first stage. None if the policy chooses them too."""
    streams: Streams
    """(1, streams) if the states share them, or (batch, 1) if each has its own."""
    stages: range
    weight: float
    """Of the first stage's cost. Each later one's is less by the discount."""
    keeps_ends: bool
    """Whether the caller needs the states of the simulations that have not ended."""
    threads: int
    keeps_controls: bool = False
    """Whether the caller needs each one's controls and last state. They then begin at stage 1."""


class Played(NamedTuple):
    """What simulations cost, as (batch, streams), and which have not ended."""

    costs: Floats
    violations: Floats | None = None
    rows: Ints = np.empty(0, np.int64)
    """The places in `costs.ravel()` of those that have not ended, if they were asked for."""
    ends: States = np.empty(0)
    controls: Sequence[Controls] = ()


SimulationLoop: TypeAlias = Callable[[Simulations], Played | None]
"""Follows one policy. The costs must be those of stepping the model on what `noise.draw` gives.

It may decline, by returning None.
"""


class Model(ABC):
    """A problem as planners see it.

    A model holds no random generator and no episode state, and never changes its arguments.
    A state is one row of an array, so cloning the simulator is copying that row.

    A subclass sets the two spaces and writes `initial` and `step`. Every other method is optional,
    and `has` tells a planner which of them the model has written.
    """

    control_space: spaces.Space[Any]
    """`Discrete`; `MultiDiscrete`, with a component for each agent; or a one-dimensional `Box`."""
    observation_space: spaces.Space[Any]
    noise_size: int = 0
    """How many uniform numbers `disturbance` takes for one state; 0 if nothing is random."""
    branching: int = 16
    """Roughly the most outcomes that one control has. It sizes the chunks of work."""
    discount: float = 1.0
    average_cost: bool = False
    """Whether the problem never ends, and a policy is judged by its cost per stage."""
    max_stages: int = 1000
    """A simulation that has not ended by now is stopped, and the decision says so."""
    policies: Mapping[str, Policy | Callable[..., Any]] = {}
    """Base policies by name. The first is the default."""
    values: Mapping[str, Value] = {}
    """Approximations of the cost-to-go by name, for use as terminal values."""
    privileged = False
    """Whether a state may hold more than the observations reveal, as a copied simulator's does."""

    # The rules of the problem.

    @abstractmethod
    def initial(self, rng: np.random.Generator, count: int) -> States:
        """Draw `count` starting states."""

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
        return self.control_set.listed().choices[None].repeat(len(states), axis=0)

    def violation(self, states: States) -> Floats:
        """How far each state lies outside the constraints; 0 inside."""
        return np.zeros(len(states))

    def stage_violation(self, states: States, after: States) -> Floats:
        """What a stage adds to a trajectory's violation."""
        return self.violation(after)

    # What lets planners do better than sampling.

    def outcomes(self, states: States, controls: Controls) -> "Outcomes":
        """Every disturbance that can occur, so that expectations can be exact."""
        raise InputError(f"{type(self).__name__} does not list its outcomes.")

    def starts(self) -> tuple[States, Floats]:
        """Every starting state, and its probability."""
        raise InputError(f"{type(self).__name__} does not list its starts.")

    def nominal(self, states: States, controls: Controls) -> Disturbances:
        """A typical disturbance, for certainty equivalence."""
        raise InputError(f"{type(self).__name__} has no nominal disturbance.")

    def key(self, states: States) -> Keys:
        """A hashable key for each state. States with equal keys merge in memos and tables."""
        return row_keys(states)

    def sufficient_statistic(self, states: States) -> Keys:
        """Coarser keys, such that states with equal ones have the same optimal Q-factors."""
        return self.key(states)

    def simulation_loop(self, policy: Policy) -> SimulationLoop | None:
        """The simulator's whole loop in a faster form, if the model has one for this policy."""
        return None

    def control_scale(self) -> Floats:
        """How far a search over a continuous control should reach at first, along each axis."""
        assert isinstance(self.control_set, ContinuousControls)
        half = (self.control_set.high - self.control_set.low) / 2
        return np.where(half < 1e5, half, 1.0)

    # What agents and people see.

    def observe(self, states: States) -> Array:
        """The observation of each state."""
        return states.copy()

    def state_of(self, observations: Array) -> States:
        """The inverse of `observe`."""
        return observations

    def observer(self) -> "Observer | None":
        """Where observations are too noisy for `state_of`: an estimator for one episode."""
        return None

    def is_start(self, observation: Any) -> bool:
        """Whether an observation occurs only at the start of an episode, as a full clock does."""
        return False

    def features(self, states: States) -> Floats:
        """Numbers for a network, (batch, features), where the observations are not."""
        raise InputError(f"{type(self).__name__} has no features.")

    def own_state(self, state: Any) -> Any:
        """One row of a batch, as the problem's author knows it. Only a compiled class packs it."""
        return state

    def render(self, state: Any) -> str | Array:
        """One state, as text or as an RGB array."""
        return str(state)

    def parse_control(self, control: object) -> Array:
        """One control, from a member of the control space or from what a person would type."""
        return self.control_set.parse(control)

    def describe(self, control: Any) -> str:
        """One control in words."""
        return self.control_set.describe(control)

    def on_batches(
        self, function: Callable[..., Any], convert: Callable[[Any], Any]
    ) -> Callable[[States], Any]:
        """A user's policy or value as a function of a batch, which by default it is already.

        A model whose users write for one state at a time applies `convert` to each result.
        """
        return function

    def function_policy(self, function: Callable[..., Any]) -> Policy:
        """A user's function as a policy."""
        on_batches = self.on_batches(function, self.control_set.encode)
        return FunctionPolicy(on_batches, self.control_set, getattr(function, "best", None))

    # What planners ask.

    @cached_property
    def control_set(self) -> ControlSet:
        """The controls, with the means to list, sample and check them."""
        return control_set_of(self.control_space)

    @property
    def unwrapped(self) -> "Model":
        """The model inside all wrappers that keep its states."""
        return self

    def has(self, ability: str) -> bool:
        """Whether the model has its own form of an optional method, such as `outcomes`."""
        member = getattr(self, ability)
        return callable(member) and getattr(member, "__func__", None) is not getattr(Model, ability)

    def as_a(self, kind: type[T] | Any) -> T | None:
        """This problem as a special kind, such as a linear-quadratic one; None if it is not."""
        return self if isinstance(self, kind) else None

    @final
    def policy(self, given: Any = None) -> Policy:
        """The policy that a name, a function or an agent stands for.

        None is the first of `policies`, or `random` if there are none.
        """
        if given is None:
            given = next(iter(self.policies), "random")
        if hasattr(given, "as_policy"):
            return given.as_policy()
        if not callable(given):
            if str(given).lower() == "random" and given not in self.policies:
                return RandomPolicy(self.control_set, self.legal)
            return self.policy(self.policies[checks.choice("base policy", given, self.policies)])
        return given if isinstance(given, Policy) else self.function_policy(given)

    @final
    def value(self, given: str | Callable[..., Any]) -> Value:
        """The terminal value that a name or a function stands for."""
        if not callable(given):
            given = self.values[checks.choice("terminal value", given, self.values)]
        return FunctionValue(self.on_batches(given, float))

    @final
    def key_for(self, reads: Reads = Reads.KEY) -> Key:
        """The key under which states may merge while a policy that reads so much is followed."""
        if reads == Reads.STATISTIC and self.has("sufficient_statistic"):
            return self.sufficient_statistic
        return self.key if reads != Reads.EVERYTHING and self.has("key") else row_keys


class FiniteModel(Model):
    """A model that lists its starts and its disturbances."""

    @abstractmethod
    def outcomes(self, states: States, controls: Controls) -> "Outcomes":
        """Every disturbance that can occur, with its probability."""

    @abstractmethod
    def starts(self) -> tuple[States, Floats]:
        """Every starting state, and its probability."""


class Outcomes(NamedTuple):
    """Every disturbance that can occur, in one flat list."""

    rows: Ints
    """The row of the batch that each belongs to."""
    w: Disturbances
    probabilities: Floats


class Observer(Protocol):
    """Estimates the state from an episode's observations, and from nothing else."""

    def see(self, observation: Array) -> States:
        """Take in the next observation. Returns the estimate, as a batch of one state."""


@runtime_checkable
class Derived(Protocol):
    """A model that was made from an environment, rather than the other way round."""

    def mirrors(self, env: Any) -> bool:
        """Whether this is the model of that environment, wrappers and time limit included."""


class Anything(spaces.Space[Any]):
    """The observation space of a problem whose observations are its own Python objects."""

    def contains(self, x: Any) -> bool:
        return True

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Anything)

    def __repr__(self) -> str:
        return "Anything()"


def require_model(given: object, taker: str) -> None:
    """Refuse what is not a model, such as an environment, in the name of `taker`."""
    if not isinstance(given, Model):
        raise InputError(
            f"{taker} takes a Model, not {type(given).__name__}: pass env.unwrapped.model, or "
            "rollahead.lift(problem) for a plain class."
        )


def row_keys(rows: Array) -> Keys:
    """The bytes of each row."""
    flat = np.ascontiguousarray(rows).reshape(len(rows), rows[:1].size)
    return flat.view(f"V{flat.shape[1] * flat.itemsize}").ravel().tolist() if len(rows) else []


def chunk_rows(batch: Array) -> int:
    """How many rows like this batch's to work on at a time, so that memory stays bounded."""
    return max(1, min(CHUNK_ROWS, CHUNK_BYTES * len(batch) // max(1, batch.nbytes)))


def chunks(batch: Array, growth: int = 1) -> Iterator[slice]:
    """Cut up a batch of which each row will grow into `growth` rows."""
    size = max(1, chunk_rows(batch) // growth)
    return (slice(first, first + size) for first in range(0, len(batch), size))


def as_observations(space: spaces.Space[Any], observations: Any) -> Array:
    """A sequence of observations as one batch, if they are in the space.

    The space of a model that was derived from somebody's environment may waive its bounds.
    """
    if space.shape is None:
        return np.fromiter(observations, object, len(observations))
    batch = np.asarray(observations)
    if batch.dtype.kind not in "biuf" or batch.shape[1:] != space.shape:
        raise InputError(
            f"Expected an observation of numbers with shape {space.shape}, not "
            f"{batch.dtype} with shape {batch.shape[1:]}. Agents need the environment's own "
            "observation, not a raw or wrapped one."
        )
    if isinstance(space, spaces.Box) and not (
        _all_within(batch, space)
        if getattr(space, "enforces_bounds", True)
        else not np.isnan(batch).any()
    ):
        raise InputError(
            "The observation is NaN or outside the observation space. Agents need the "
            "environment's own observation, not a raw or wrapped one."
        )
    return batch.astype(space.dtype, copy=False)


def _all_within(batch: Array, space: spaces.Box) -> bool:
    if batch.ndim == 2 and batch.dtype == space.dtype and batch.itemsize >= 4:
        return _rows_within(batch, space.low, space.high)
    return bool(((space.low <= batch) & (batch <= space.high)).all())


@kernel
def _rows_within(batch: Array, low: Array, high: Array) -> bool:
    within = True
    for k in range(len(batch)):
        for i in range(len(low)):
            within &= (low[i] <= batch[k, i]) & (batch[k, i] <= high[i])
    return within

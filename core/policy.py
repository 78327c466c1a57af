"""The policy contract: states and random numbers in, controls out.

Whatever a user gives as a policy or a terminal value is adapted once, by `Model.policy` and
`Model.value`. Planners see nothing else.
"""

import math
import reprlib
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from enum import IntEnum
from typing import Any, TypeVar

import numpy as np

from .controls import ContinuousControls, ControlSet
from .errors import InputError
from .numerics import noise
from .types import Array, Controls, Floats, Mask, States, Value

F = TypeVar("F", bound=Callable[..., Any])

NO_NOISE: Floats = np.empty((0, 0))


class Reads(IntEnum):
    """How much of a state a policy looks at. The less, the more states merge in a memo."""

    STATISTIC = 0
    """Only the model's `sufficient_statistic`."""
    KEY = 1
    """Only the model's `key`."""
    EVERYTHING = 2


class Policy(ABC):
    """μ: a control for each state of a batch. Subclasses write `controls`."""

    noise_size: int = 0
    """How many uniform numbers it takes for one state; 0 if it is not random."""
    reads = Reads.KEY
    ranks = False
    """Whether it has `best`, which gives planners a shortlist."""
    shortlist: int | None = None
    """How many of its best controls are worth comparing by default; None for all."""
    privileged = False
    """Whether it reads more than the observations reveal."""

    @abstractmethod
    def controls(self, states: States, noise: Floats) -> Controls:
        """`noise` is (batch, noise_size), in (0, 1). A policy that is not random ignores it."""

    def best(self, states: States, count: int) -> Controls:
        """The best legal controls, best first: (batch, count), padded with -1."""
        raise NotImplementedError

    def exact(self) -> "Policy":
        """This policy as exact expectations take it. Raises `InputError` if it is random."""
        if self.noise_size:
            raise InputError("A random policy must sample, so it cannot be evaluated exactly.")
        return self

    def __call__(self, states: States, seed: int = 0) -> Controls:
        """`controls`, with any random numbers drawn from `seed`."""
        if not self.noise_size:
            return self.controls(states, NO_NOISE)
        return self.controls(states, noise.for_policy(seed, len(states), self.noise_size))


class RandomPolicy(Policy):
    """Picks among the legal controls uniformly."""

    def __init__(self, control_set: ControlSet, legal: Callable[[States], Mask]) -> None:
        self.control_set = control_set
        self.legal = legal
        self.noise_size = math.prod(control_set.shape)

    def controls(self, states: States, noise: Floats) -> Controls:
        if isinstance(self.control_set, ContinuousControls):
            return self.control_set.sample(noise)
        return self.control_set.listed().sample(self.legal(states), noise)


class FunctionPolicy(Policy):
    """A user's function. What it returns is checked, since kernels index by it unchecked."""

    def __init__(
        self,
        function: Callable[[States], Any],
        control_set: ControlSet,
        ranking: Callable[[States, int], Controls] | None = None,
    ) -> None:
        self.function = function
        self.control_set = control_set
        self.ranking = ranking
        self.ranks = ranking is not None

    def controls(self, states: States, noise: Floats) -> Controls:
        given = _ask("A policy", self.function, states, self.control_set.shape)
        return self.control_set.from_policy(given)

    def best(self, states: States, count: int) -> Controls:
        assert self.ranking is not None
        ranked = np.asarray(self.ranking(states, count))
        fits = ranked.dtype.kind in "iu" and ranked.shape[:1] == (len(states),)
        if not (fits and ranked.ndim == 2 + len(self.control_set.shape)):
            raise InputError(f"best must give a row of controls for each state, not {ranked!r}.")
        self.control_set.from_policy(
            np.where(ranked == -1, self.control_set.listed().start, ranked)
        )
        return ranked


@dataclass(frozen=True, eq=False)
class FunctionValue:
    """A user's terminal value, with what it returns checked."""

    function: Value
    batched = True

    def __call__(self, states: States) -> Floats:
        costs = _ask("A terminal value", self.function, states, (), one_for_all=True)
        return costs.astype(np.float64, copy=False)


@dataclass(frozen=True, eq=False)
class ForEach:
    """A function of one item, applied to a batch of states."""

    function: Callable[[Any], Any]
    items: Callable[[States], Iterable[Any]]
    """What the function gets for each state, such as its observation."""
    convert: Callable[[Any], Any]

    def __call__(self, states: States) -> Array:
        return np.array([self.convert(self.function(item)) for item in self.items(states)])


def batched(function: F) -> F:
    """Say that a function takes a batch of the model's states, whatever the kind of model."""
    function.batched = True  # type: ignore[attr-defined]
    return function


def _ask(
    source: str,
    function: Callable[[States], Any],
    states: States,
    each: tuple[int, ...],
    one_for_all: bool = False,
) -> Array:
    """Where each state has one number, a column and a flat array are the same."""
    try:
        given = function(states)
    except Exception as error:
        if not isinstance(error, InputError) and not isinstance(function, ForEach):
            error.add_note(f"{source} takes a batch of states, here of shape {states.shape}.")
        raise
    array = np.full(len(states), given) if one_for_all and np.isscalar(given) else np.asarray(given)
    shape = (len(states), *each)
    if array.shape[:1] == shape[:1] and array.size == math.prod(shape) == shape[0]:
        array = array.reshape(shape)
    if array.shape != shape or array.dtype.kind not in "biuf":
        raise InputError(
            f"{source} takes a batch of states, here {shape[0]}, and must return numbers of shape "
            f"{shape}, not {reprlib.repr(given)} of shape {array.shape}."
        )
    if array.dtype.kind == "f" and np.isnan(array).any():
        raise InputError(f"{source} returned NaN.")
    return array

"""The control set U: which controls there are, and which of them a planner compares.

Everything that depends on the kind of a Gymnasium action space is here.
"""

import json
import math
import reprlib
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from gymnasium import spaces

from .errors import InputError, TooLargeError
from .numerics.jit import kernel
from .types import Array, Controls, Floats, Ints, Mask, States

MAX_JOINT_CONTROLS = 20_000
WIDE_CONTROL = 1e9
WHOLE_NUMBERS = np.int64, int


class ControlSet(ABC):
    """All of a problem's controls.

    A control is a member of `space` as planners hold it, in int64 or float64. An action is the same
    as Gymnasium takes it.
    """

    finite: bool

    def __init__(self, space: spaces.Space[Any]) -> None:
        self.space = space
        self.shape: tuple[int, ...] = space.shape or ()
        self._type = np.dtype(space.dtype).num

    @abstractmethod
    def contains(self, controls: Array) -> Mask:
        """Which entries of an array of controls lie in the set."""

    @abstractmethod
    def action(self, control: Any) -> Any:
        """A control as a member of the space: an int, or an array of the caller's own."""

    @abstractmethod
    def from_policy(self, controls: Array) -> Controls:
        """A batch that a user's policy gave: clipped to the bounds, or refused if not listed."""

    @abstractmethod
    def admit(self, action: Any) -> Any:
        """A quick `control` for actions of exactly the space's type. None if there is doubt."""

    def control(self, action: Any) -> Array:
        """An action as a new array. Raises `InputError` if it is not in the set."""
        try:
            given = np.asarray(action)
        except ValueError:  # ragged
            given = np.empty(0)
        if not self.finite and given.ndim == 0:
            given = given[None]
        numbers = given.dtype.kind in ("iu" if self.finite else "iuf")
        if numbers and given.shape == self.shape and self.contains(given).all():
            return given.astype(np.int64 if self.finite else np.float64)
        raise InputError(
            f"The action {reprlib.repr(action)} is outside the action space {self.space}."
        )

    def decode(self, action: Any) -> Any:
        """The problem's own value for an action. Only a plain class has values of its own."""
        return action

    def encode(self, value: Any) -> Any:
        """The control for one of the problem's own values. A continuous one is clipped."""
        return self.control(int(value) if isinstance(value, bool | np.bool_) else value)

    def parse(self, given: object) -> Array:
        """One control, from an action or from what a person would type."""
        return self.control(parse_numbers(given) if isinstance(given, str) else given)

    def describe(self, control: Any) -> str:
        """One control in words."""
        return str(self.decode(control))

    def listed(self) -> "FiniteControls":
        """This set, for a method that needs a finite one."""
        raise InputError(
            f"This needs a finite set of controls, and the problem's are {self.space}."
        )


class FiniteControls(ControlSet):
    """A `Discrete` space, or a `MultiDiscrete` one with a component for each agent.

    A mask of legal controls has a place for each choice, counted from the space's `start`.
    """

    finite = True

    def __init__(self, space: spaces.Discrete[Any] | spaces.MultiDiscrete) -> None:
        super().__init__(space)
        self.joint = isinstance(space, spaces.MultiDiscrete)
        self.start = np.array(space.start, np.int64)
        self.sizes = np.array(space.n if isinstance(space, spaces.Discrete) else space.nvec, int)
        self.choices: Mask = np.arange(self.sizes.max()) < self.sizes[..., None]
        """The mask that allows everything: (choices,), or (components, choices)."""
        self._bounds = np.array([self.start, self.start + self.sizes - 1])
        self._least, self._most = self._bounds.tolist()

    def listed(self) -> "FiniteControls":
        return self

    def contains(self, controls: Array) -> Mask:
        return (controls >= self._bounds[0]) & (controls <= self._bounds[1])

    def action(self, control: Any) -> Any:
        return np.array(control, self.space.dtype) if self.joint else int(control)

    def from_policy(self, controls: Array) -> Controls:
        valid = self.contains(controls)
        if controls.dtype.kind == "f":
            valid &= controls == np.floor(controls)
        if not valid.all():
            wrong = controls[~valid][0]
            raise InputError(f"A policy gave the control {wrong}, outside {self.space}.")
        return controls.astype(np.int64, copy=False)

    def checked(self, controls: Array) -> Controls:
        """A batch as a contiguous array that kernels may index by. Raises if one is outside."""
        own = np.ascontiguousarray(controls, np.int64)
        if not _all_within(own.reshape(-1), self._bounds.reshape(2, -1)):
            self.from_policy(own)
        return own

    def admit(self, action: Any) -> Any:
        kind = type(action)
        if not self.joint:
            return action if kind in WHOLE_NUMBERS and self._least <= action <= self._most else None
        if kind is np.ndarray and action.shape == self.shape and action.dtype.num == self._type:
            return _copy_if_within(action, self._bounds)
        return None

    @cached_property
    def count(self) -> int:
        """How many controls there are. Refuses if joint ones are too many to list."""
        count = math.prod(self.sizes.ravel().tolist())
        if self.joint and count > MAX_JOINT_CONTROLS:
            raise TooLargeError(
                f"The {len(self.sizes)} agents have about 10^{math.log10(count):.0f} joint "
                f"controls, and the limit for listing them is {MAX_JOINT_CONTROLS:,}. Use "
                "multiagent-rollout or unfold(model), which choose for one agent at a time."
            )
        return count

    @cached_property
    def all(self) -> Controls:
        """Every control, in order."""
        places = np.arange(self.count)
        if self.joint:
            places = np.column_stack(np.unravel_index(places, self.sizes))
        return places + self.start

    def index(self, controls: Controls) -> Ints:
        """The place of each control in `all`."""
        if not self.joint:
            return controls - self._least if self._least else controls
        places = np.moveaxis(controls - self.start, -1, 0)
        return np.asarray(np.ravel_multi_index(tuple(places), self.sizes))

    def allowed(self, legal: Mask, states: States) -> Mask:
        """Which of `all` each state allows, from its mask of legal choices: (batch, count)."""
        if self.joint:  # a joint control is legal if each component is
            each = legal[:, np.arange(len(self.sizes)), self.all - self.start]
            legal = np.logical_and.reduce(each, axis=2)
        if not (allows := legal.any(axis=1)).all():
            raise InputError(
                f"The state {states[allows.argmin()]} has no legal control, yet the episode has "
                "not ended. End it in step, with a cost for the dead end."
            )
        return legal

    def require_allowed(self, actions: Array, masks: Any) -> None:
        """`masks` has a flat row for each action, as sb3-contrib's have."""
        places = (actions - self.start).reshape(-1, self.sizes.size)
        places = places + (self.sizes.cumsum() - self.sizes.ravel())
        if np.size(masks) != len(places) * self.sizes.sum():
            raise InputError(f"action_masks must have {self.sizes.sum()} entries for each action.")
        if not np.take_along_axis(np.reshape(masks, (len(places), -1)), places, axis=1).all():
            raise InputError(
                f"action_masks rules out the action {actions}, which the agent's model allows. "
                "Make the agent from the environment that gives those masks."
            )

    def first_legal(self, legal: Mask) -> Controls:
        return legal.argmax(axis=-1) + self.start

    def only_control(self, legal: Mask) -> Controls | None:
        """From the mask of a batch of one state: its legal control, if it has just one."""
        return self.first_legal(legal)[0] if np.count_nonzero(legal) == self.sizes.size else None

    def sample(self, legal: Mask, noise: Floats) -> Controls:
        """A legal control for each mask, uniformly, from a number in (0, 1) for each component."""
        so_far = legal.cumsum(axis=-1, dtype=np.int32)
        total = so_far[..., -1:]
        return (so_far > noise.reshape(total.shape) * total).argmax(axis=-1) + self.start


class ContinuousControls(ControlSet):
    """A one-dimensional `Box`."""

    finite = False

    def __init__(self, space: spaces.Box) -> None:
        super().__init__(space)
        self.low = space.low.astype(float)
        self.high = space.high.astype(float)
        self._bounds = np.array([self.low, self.high])
        self._least = self.low - 1e-6 * abs(self.low)
        self._most = self.high + 1e-6 * abs(self.high)

    def contains(self, controls: Array) -> Mask:
        """With room for the rounding of the bounds to float32."""
        return (controls >= self._least) & (controls <= self._most)

    def clip(self, controls: Any) -> Floats:
        return np.minimum(np.maximum(controls, self.low), self.high)

    def playable(self, controls: Floats) -> Floats:
        """Controls as they are once played. Rounding could carry one over a constraint's edge."""
        return self.action(controls).astype(np.float64)

    def action(self, control: Any) -> Any:
        return self.clip(control).astype(self.space.dtype)

    def from_policy(self, controls: Array) -> Controls:
        return self.clip(controls)

    def admit(self, action: Any) -> Any:
        if type(action) is np.ndarray and action.shape == self.shape:
            return _copy_if_within(action, self._bounds) if action.dtype.num == self._type else None
        return None

    def encode(self, value: Any) -> Any:
        numbers = np.asarray(value)
        if numbers.dtype.kind in "iuf" and numbers.size == len(self.low):
            value = self.clip(numbers.ravel())
        return self.control(value) if (control := self.admit(value)) is None else control

    def sample(self, noise: Floats) -> Controls:
        """A control for each row, uniformly, from a number in (0, 1) for each axis."""
        return self.low + noise * (self.high - self.low)


def control_set_of(space: spaces.Space[Any]) -> ControlSet:
    if isinstance(space, spaces.Discrete | spaces.MultiDiscrete) and len(space.shape or ()) <= 1:
        return FiniteControls(space)
    if isinstance(space, spaces.Box) and len(space.shape) == 1:
        return ContinuousControls(space)
    raise InputError(
        f"Controls must be Discrete, or a one-dimensional MultiDiscrete or Box, not {space}."
    )


@dataclass(frozen=True, eq=False)
class Candidates:
    """The controls that a planner compares in a state: all the legal ones, or a shortlist."""

    control_set: FiniteControls
    legal: Callable[[States], Mask]
    width: int
    """How many there are at most, beside the base policy's."""
    ranking: Callable[[States, int], Controls] | None = None
    """Gives the `width` best controls, if there is a shortlist."""
    screened: bool = False
    """Whether the ranking may name controls that are not legal, which are then left out."""

    def __call__(self, states: States, first: Controls) -> tuple[Controls, Mask]:
        """`first` and then the others, (batch, 1 + width), and which of these places are in use."""
        places, used = _put_first(self.control_set.index(first), *self._others(states))
        return self.control_set.all.take(places, axis=0), used

    def flat(self, states: States, first: Controls | None) -> tuple[Ints, Ints]:
        """As one list: each candidate's row of `states`, and its place among all controls."""
        places, used = self._others(states)
        if first is not None:
            places, used = _put_first(self.control_set.index(first), places, used)
        elif self.ranking is None:
            rows, columns = used.nonzero()
            return rows, columns
        return used.nonzero()[0], places[used]

    def _others(self, states: States) -> tuple[Ints, Mask]:
        if self.ranking is None:
            return np.arange(self.width)[None], self.control_set.allowed(self.legal(states), states)
        return self._shortlist(states, self.ranking(states, self.width))

    def _shortlist(self, states: States, ranked: Controls) -> tuple[Ints, Mask]:
        control_set = self.control_set
        if not (self.screened or control_set.joint):
            return ranked, ranked >= 0
        used = control_set.contains(ranked)  # which the padding is not
        others = control_set.index(np.where(used, ranked, control_set.start))
        if control_set.joint:
            used = np.logical_and.reduce(used, axis=2)
        if self.screened:
            allowed = control_set.allowed(self.legal(states), states)
            used &= np.take_along_axis(allowed, others, axis=1)
        return others, used


def control_box(low: Floats, high: Floats) -> spaces.Box:
    """The float32 space just inside these bounds, with wide ones in place of infinity."""
    low = np.maximum(low, -WIDE_CONTROL)
    high = np.minimum(high, WIDE_CONTROL)
    low32 = low.astype(np.float32)
    high32 = high.astype(np.float32)
    low32 = np.where(low32 < low, np.nextafter(low32, np.float32(np.inf)), low32)
    high32 = np.where(high32 > high, np.nextafter(high32, np.float32(-np.inf)), high32)
    return spaces.Box(np.minimum(low32, high32), high32)


def parse_numbers(text: str) -> object:
    """A number or a list of numbers; any other text comes back as it is."""
    try:
        return json.loads(text)
    except ValueError:
        return text


@kernel
def _copy_if_within(action: Array, bounds: Array) -> Array | None:
    control = np.empty(len(action), bounds.dtype)
    for i in range(len(action)):
        if not bounds[0, i] <= action[i] <= bounds[1, i]:
            return None
        control[i] = action[i]
    return control


@kernel
def _all_within(choices: Ints, bounds: Ints) -> bool:
    within = True
    for component in range(bounds.shape[1]):
        for choice in choices[component :: bounds.shape[1]]:
            within &= (bounds[0, component] <= choice) & (choice <= bounds[1, component])
    return within


@kernel
def _put_first(first: Ints, others: Ints, used: Mask) -> tuple[Ints, Mask]:
    """`others` has a row for each state, or one row for all."""
    if len(first) != len(used) or others.shape[1] != used.shape[1]:
        raise InputError("legal, or a ranking, must give a row of the right length for each state.")
    indices = np.empty((len(used), 1 + used.shape[1]), np.int64)
    kept = np.ones(indices.shape, np.bool_)
    for row in range(len(used)):
        indices[row, 0] = first[row]
        for column, other in enumerate(others[min(row, len(others) - 1)]):
            indices[row, 1 + column] = other
            kept[row, 1 + column] = used[row, column] and other != first[row]
    return indices, kept

"""Checking what users' batch policies and values return, since kernels index by it unchecked."""

import math
import reprlib
from dataclasses import dataclass
from typing import Any

import numpy as np
from gymnasium import spaces

from .errors import InputError
from .types import Array, Controls, Floats, Policy, States, Value

# The optional members of a policy in `core.policy`, which a wrapper passes on.
ABILITIES = ("best", "simulate", "model", "key")


def is_ours(function: object) -> bool:
    return str(getattr(function, "__module__", "")).startswith("rollahead.")


def vetted_policy(policy: Policy, space: spaces.Space[Any], dtype: type | None) -> Policy:
    """Agents and heuristics have contracts of their own."""
    if is_ours(policy) or hasattr(policy, "decide") or hasattr(policy, "complete"):
        return policy
    return _VettedPolicy(policy, space, dtype)


def vetted_value(value: Value, dtype: type | None) -> Value:
    return value if is_ours(value) else _VettedValue(value, dtype)


@dataclass(eq=False)
class _VettedPolicy:
    policy: Policy
    space: Any
    dtype: type | None

    def __post_init__(self) -> None:
        for name in ABILITIES:
            if hasattr(self.policy, name):
                setattr(self, name, getattr(self.policy, name))

    def __call__(self, states: States) -> Controls:
        """A continuous control is clipped to its bounds."""
        space = self.space
        given = _ask("A policy", self.policy, np.asarray(states, self.dtype), space.shape)
        if isinstance(space, spaces.Box):
            return given.astype(np.float64).clip(space.low, space.high)
        valid = (given >= 0) & (given < (space.nvec if space.shape else space.n))
        if given.dtype.kind == "f":
            valid &= given == np.floor(given)
        if not valid.all():
            raise InputError(f"A policy gave the control {given[~valid][0]}, outside {space}.")
        return given.astype(np.int64, copy=False)


@dataclass(frozen=True, eq=False)
class _VettedValue:
    value: Value
    dtype: type | None

    def __call__(self, states: States) -> Floats:
        return _ask("A terminal value", self._costs, states, ()).astype(np.float64, copy=False)

    def _costs(self, states: States) -> Floats:
        costs = self.value(np.asarray(states, self.dtype))
        return np.full(len(states), costs) if np.isscalar(costs) else costs


def _ask(source: str, function: Policy | Value, states: States, each: tuple[int, ...]) -> Array:
    """Where each state has one number, a column and a flat array are the same."""
    try:
        given = function(states)
    except Exception as error:
        error.add_note(f"{source} takes a batch of states, here of shape {states.shape}.")
        raise
    array = np.asarray(given)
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

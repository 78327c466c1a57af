"""Checking controls and observations against Gymnasium spaces."""

import json
import reprlib
from typing import Any

import numpy as np
from gymnasium import spaces

from .errors import InputError
from .numerics.jit import kernel
from .types import Array, Floats

WIDE_CONTROL = 1e9
WIDE_STATE = 1e12
WHOLE = np.int64, int


class Anything(spaces.Space[Any]):
    """The observation space of a problem whose observations are its own Python objects."""

    def contains(self, x: Any) -> bool:
        return True

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Anything)

    def __repr__(self) -> str:
        return "Anything()"


def mask_shape(space: spaces.Space[Any]) -> tuple[int, ...]:
    """The shape of one state's mask of legal controls."""
    if isinstance(space, spaces.Discrete):
        return (int(space.n),)
    if isinstance(space, spaces.MultiDiscrete):
        return len(space.nvec), int(space.nvec.max())
    raise InputError(f"This needs a finite set of controls, and the problem's are {space}.")


def parse_numbers(text: str) -> object:
    """A number or a list of numbers; any other text comes back as it is."""
    try:
        return json.loads(text)
    except ValueError:
        return text


def as_control(space: spaces.Space[Any], action: Any) -> Array:
    """An action as a new array, if it is in the space."""
    try:
        control = np.asarray(action)
    except ValueError:  # ragged
        control = np.empty(0)
    if isinstance(space, spaces.Box):
        if control.dtype.kind in "iuf" and (control.shape or (1,)) == space.shape:
            control = control.astype(np.float64).reshape(-1)
            if _inside(control, space.low, space.high):
                return control
    elif control.dtype.kind in "iu" and control.shape == space.shape:
        control = control.astype(np.int64)
        if isinstance(space, spaces.Discrete) and 0 <= int(control) < space.n:
            return control
        if (
            isinstance(space, spaces.MultiDiscrete)
            and ((control >= 0) & (control < space.nvec)).all()
        ):
            return control
    raise InputError(f"The action {reprlib.repr(action)} is outside the action space {space}.")


class Gate:
    """A quick check of actions that have exactly the space's own type."""

    def __init__(self, space: spaces.Space[Any]) -> None:
        self._shape = space.shape
        self._type = np.dtype(space.dtype).num
        self._count = int(space.n) if isinstance(space, spaces.Discrete) else 0
        if isinstance(space, spaces.Box):
            self._bounds = np.array([space.low, space.high], np.float64)
        elif isinstance(space, spaces.MultiDiscrete):
            self._bounds = np.array([0 * space.nvec, space.nvec - 1], np.int64)

    def admit(self, action: Any) -> Any:
        """A whole number or a new array; None if the action has to be looked at more closely."""
        kind = type(action)
        if self._count:
            return action if kind in WHOLE and 0 <= action < self._count else None
        if kind is np.ndarray and action.shape == self._shape and action.dtype.num == self._type:
            return _copy_if_within(action, self._bounds)
        return None


@kernel
def _copy_if_within(action: Array, bounds: Array) -> Array | None:
    control = np.empty(len(action), bounds.dtype)
    for i in range(len(action)):
        if not bounds[0, i] <= action[i] <= bounds[1, i]:
            return None
        control[i] = action[i]
    return control


def as_action(space: spaces.Space[Any], control: Any) -> Any:
    """A control as a member of the space: an int, or an array of the caller's own."""
    if isinstance(space, spaces.Box):
        return np.minimum(np.maximum(control, space.low), space.high).astype(space.dtype)
    return np.array(control) if space.shape else int(control)


def control_box(low: Floats, high: Floats) -> spaces.Box:
    """The float32 space just inside these bounds, with wide ones in place of infinity."""
    low = np.maximum(low, -WIDE_CONTROL)
    high = np.minimum(high, WIDE_CONTROL)
    low32 = low.astype(np.float32)
    high32 = high.astype(np.float32)
    low32 = np.where(low32 < low, np.nextafter(low32, np.float32(np.inf)), low32)
    high32 = np.where(high32 > high, np.nextafter(high32, np.float32(-np.inf)), high32)
    return spaces.Box(np.minimum(low32, high32), high32)


@kernel
def _inside(control: Floats, low: Array, high: Array) -> bool:
    """With room for the rounding of the bounds to float32."""
    for i in range(len(control)):
        if not low[i] - 1e-6 * abs(low[i]) <= control[i] <= high[i] + 1e-6 * abs(high[i]):
            return False
    return True


def as_observations(space: spaces.Space[Any], observations: Any) -> Array:
    """A sequence of observations as one batch, if they are in the space."""
    if space.shape is None:
        return np.fromiter(observations, object, len(observations))
    batch = np.asarray(observations)
    if batch.dtype.kind not in "biuf" or batch.shape[1:] != space.shape:
        raise InputError(
            f"Expected an observation of numbers with shape {space.shape}, not "
            f"{batch.dtype} with shape {batch.shape[1:]}. Agents need the environment's own "
            "observation, not a raw or wrapped one."
        )
    if isinstance(space, spaces.Box) and not _all_within(batch, space):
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

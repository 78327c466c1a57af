"""Checking controls and observations against Gymnasium spaces."""

import json
import reprlib
from typing import Any

import numpy as np
from gymnasium import spaces

from .errors import InputError
from .types import Array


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
    if control.dtype.kind in "iu" and control.shape == space.shape:
        control = control.astype(np.int64)
        if isinstance(space, spaces.Discrete) and 0 <= int(control) < space.n:
            return control
        if isinstance(space, spaces.MultiDiscrete) and space.contains(control):
            return control
    raise InputError(f"The action {reprlib.repr(action)} is outside the action space {space}.")


def as_observations(space: spaces.Space[Any], observations: Any) -> Array:
    """A sequence of observations as one batch, if they are in the space."""
    if isinstance(space, Anything):
        return np.fromiter(observations, object, len(observations))
    batch = np.asarray(observations)
    if batch.dtype.kind not in "biuf" or batch.shape[1:] != space.shape:
        raise InputError(
            f"Expected an observation of numbers with shape {space.shape}, not "
            f"{batch.dtype} with shape {batch.shape[1:]}. Agents need the environment's own "
            "observation, not a raw or wrapped one."
        )
    if isinstance(space, spaces.Box) and not ((space.low <= batch) & (batch <= space.high)).all():
        raise InputError(
            "The observation is NaN or outside the observation space. Agents need the "
            "environment's own observation, not a raw or wrapped one."
        )
    return batch.astype(space.dtype, copy=False)

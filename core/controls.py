"""Listing a model's controls, joint ones included."""

import math

import numpy as np
from gymnasium import spaces

from .errors import InputError, TooLargeError
from .model import Model
from .spaces import mask_shape
from .types import Controls, Mask, States

MAX_JOINT_CONTROLS = 20_000


def count_controls(model: Model) -> int:
    """How many there are. Refuses if they are continuous, or if a joint control has too many."""
    space = model.control_space
    if not isinstance(space, spaces.MultiDiscrete):
        return mask_shape(space)[0]
    count = math.prod(space.nvec.tolist())
    if count > MAX_JOINT_CONTROLS:
        raise TooLargeError(
            f"The {len(space.nvec)} agents have about 10^{math.log10(count):.0f} joint controls, "
            f"and the limit for listing them is {MAX_JOINT_CONTROLS:,}. Use multiagent-rollout or "
            "unfold(model), which choose for one agent at a time."
        )
    return count


def all_controls(model: Model) -> Controls:
    count = count_controls(model)
    space = model.control_space
    if isinstance(space, spaces.MultiDiscrete):
        return np.array(list(np.ndindex(*space.nvec)))
    return np.arange(count)


def legal_among(model: Model, states: States, controls: Controls) -> Mask:
    """Which of `all_controls` each state allows: (batch, controls)."""
    legal = model.legal(states)
    if controls.ndim == 2:  # a joint control is legal if each component is
        legal = np.logical_and.reduce(legal[:, np.arange(controls.shape[1]), controls], axis=2)
    if not (allows := legal.any(axis=1)).all():
        raise InputError(
            f"The state {states[allows.argmin()]} has no legal control, yet the episode has not "
            "ended. End it in step, with a cost for the dead end."
        )
    return legal

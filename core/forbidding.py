"""Constraints as exact methods see them: a violation has an infinite cost."""

import copy
from functools import partial
from typing import Any, TypeVar

import numpy as np

from .model import Constrained, Model
from .types import Controls, Disturbances, Floats, Mask, States

M = TypeVar("M", bound=Model)


def forbid_violations(model: M) -> M:
    """The same model, except that leaving its constraints ends the episode at an infinite cost."""
    if not isinstance(model, Constrained):
        return model
    strict: Any = copy.copy(model)
    strict.step = partial(_step, model)
    return strict


def _step(
    model: Any, states: States, controls: Controls, w: Disturbances
) -> tuple[States, Floats, Mask]:
    after, costs, done = model.step(states, controls, w)
    outside = model.violation(after) > 0
    return after, np.where(outside, np.inf, costs), done | outside

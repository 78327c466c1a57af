"""From observations to a network's inputs, and from its outputs to controls."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
from gymnasium import spaces

from ...core.controls import control_set_of
from ...core.errors import InputError
from ...core.numerics.jit import kernel
from ...core.types import Array, Controls, Floats, Mask

ARRAYS = ("input_centre", "input_spread", "control_centre", "control_spread", "control_features")


@dataclass(frozen=True, eq=False)
class Preprocessor:
    """Fixed before training, so that networks work with numbers of about unit size."""

    observation_space: spaces.Space[Any]
    control_space: spaces.Space[Any]
    input_centre: Floats
    input_spread: Floats
    control_centre: Floats
    """Empty, like the spread, unless controls are continuous."""
    control_spread: Floats
    control_features: Array | None = None

    def inputs(self, observations: Array) -> Array:
        x = flatten(self.observation_space, observations)
        x = x if x.itemsize >= 4 else x.astype(np.float32)  # Numba has no half precision
        return _standardise(x, self.input_centre, self.input_spread)

    def controls(self, outputs: Array, legal: Mask | None = None) -> Controls:
        """The mean of a continuous control; otherwise the likeliest choice."""
        space = self.control_space
        if isinstance(space, spaces.Box):
            return (self.control_centre + self.control_spread * outputs).clip(space.low, space.high)
        scores = self.scores(outputs)
        return (scores if legal is None else np.where(legal, scores, -np.inf)).argmax(axis=-1)

    def scores(self, outputs: Array) -> Array:
        """The logits, shaped like the masks of legal controls."""
        if self.control_features is not None:
            outputs = outputs @ self.control_features
        if outputs.shape[1] == self.choices.size:
            return outputs.reshape(len(outputs), *self.choices.shape)
        scores = np.full((len(outputs), *self.choices.shape), -np.inf, np.float32)
        scores[:, self.choices] = outputs
        return scores

    @cached_property
    def choices(self) -> Mask:
        """Which places of a mask stand for a choice, where components have unequal numbers."""
        return control_set_of(self.control_space).listed().choices

    @property
    def outputs(self) -> int:
        """How many a policy network has."""
        if self.control_features is not None:
            return len(self.control_features)
        return spaces.flatdim(self.control_space)

    def arrays(self) -> dict[str, Array]:
        return {name: array for name in ARRAYS if (array := getattr(self, name)) is not None}

    @classmethod
    def from_arrays(
        cls, observed: spaces.Space[Any], controlled: spaces.Space[Any], arrays: Mapping[str, Array]
    ) -> Self:
        return cls(
            observed, controlled, **{name: arrays[name] for name in ARRAYS if name in arrays}
        )


@kernel
def _standardise(x: Array, centre: Floats, spread: Floats) -> Array:
    if not x.shape[1] == len(centre) == len(spread):
        raise ValueError("the scaling does not fit the observations")
    inputs = np.empty(x.shape, np.float32)
    for k in range(len(x)):
        for i in range(len(centre)):
            inputs[k, i] = (x[k, i] - centre[i]) / spread[i]
    return inputs


def flatten(space: spaces.Space[Any], observations: Array) -> Array:
    """A row of numbers for each observation; one-hot if it is discrete."""
    if isinstance(space, spaces.Discrete):
        return observations[:, None] == np.arange(space.n)
    return observations.reshape(len(observations), -1)


def describe(space: spaces.Space[Any]) -> dict[str, Any]:
    """A space as JSON. Refuses one that networks cannot work with."""
    if isinstance(space, spaces.Box):
        return {"type": "Box", "shape": list(space.shape)}
    if isinstance(space, spaces.Discrete) and space.start == 0:
        return {"type": "Discrete", "n": int(space.n)}
    if isinstance(space, spaces.MultiDiscrete) and space.nvec.ndim == 1 and not space.start.any():
        return {"type": "MultiDiscrete", "nvec": space.nvec.tolist()}
    raise InputError(f"A network needs a Box, or a Discrete or MultiDiscrete from 0, not {space}.")

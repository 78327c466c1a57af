"""Networks as the policies and values that planners call."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from gymnasium import spaces

from ...core.model import Model
from ...core.policy import Policy
from ...core.problems.features import feature_space, features_in, nearest_legal, needs_features
from ...core.types import Array, Controls, Floats, States
from .network import Network
from .preprocessor import Preprocessor


def input_space(model: Model) -> spaces.Space[Any]:
    """That of what a network reads: the observations, or a plain class's features."""
    return feature_space(model) if needs_features(model) else model.observation_space


def inputs_of(model: Model, preprocessor: Preprocessor, states: States) -> Array:
    if needs_features(model):
        return preprocessor.inputs(features_in(preprocessor.observation_space, model, states))
    return preprocessor.inputs(model.observe(states))


@dataclass(frozen=True, eq=False)
class NetworkPolicy(Policy):
    model: Model
    preprocessor: Preprocessor
    network: Network
    masked: bool
    memory: Array | None = None
    """That of a recurrent network, which only an agent in an episode has."""

    def controls(self, states: States, noise: Floats) -> Controls:
        model = self.model
        outputs = self.network(inputs_of(model, self.preprocessor, states), self.memory)
        if self.masked:
            return self.preprocessor.controls(outputs, model.legal(states))
        controls = self.preprocessor.controls(outputs)
        if needs_features(model) and model.control_set.finite:
            return nearest_legal(model, controls, model.legal(states))  # as in its training
        return controls


@dataclass(frozen=True, eq=False)
class NetworkValue:
    model: Model
    preprocessor: Preprocessor
    network: Network
    batched = True

    def __call__(self, states: States) -> Floats:
        inputs = inputs_of(self.model, self.preprocessor, states)
        return self.network(inputs)[:, 0].astype(np.float64)

"""Networks as the policies and values that planners call."""

from dataclasses import dataclass

import numpy as np

from ...core.model import Model
from ...core.policy import Policy
from ...core.types import Controls, Floats, States
from .network import Network
from .preprocessor import Preprocessor


@dataclass(frozen=True, eq=False)
class NetworkPolicy(Policy):
    model: Model
    preprocessor: Preprocessor
    network: Network
    masked: bool

    def controls(self, states: States, noise: Floats) -> Controls:
        outputs = self.network(self.preprocessor.inputs(self.model.observe(states)))
        return self.preprocessor.controls(
            outputs, self.model.legal(states) if self.masked else None
        )


@dataclass(frozen=True, eq=False)
class NetworkValue:
    model: Model
    preprocessor: Preprocessor
    network: Network
    batched = True

    def __call__(self, states: States) -> Floats:
        return self.network(self.preprocessor.inputs(self.model.observe(states)))[:, 0].astype(
            np.float64
        )

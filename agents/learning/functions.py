"""Networks as the policies and values that planners call."""

from dataclasses import dataclass

import numpy as np

from ...core.model import Model
from ...core.types import Controls, Floats, States
from .coding import Coding
from .network import Network


@dataclass(frozen=True, eq=False)
class NetworkPolicy:
    model: Model
    coding: Coding
    network: Network
    masked: bool

    def __call__(self, states: States) -> Controls:
        outputs = self.network(self.coding.inputs(self.model.observe(states)))
        return self.coding.controls(outputs, self.model.legal(states) if self.masked else None)


@dataclass(frozen=True, eq=False)
class NetworkValue:
    model: Model
    coding: Coding
    network: Network

    def __call__(self, states: States) -> Floats:
        return self.network(self.coding.inputs(self.model.observe(states)))[:, 0].astype(np.float64)

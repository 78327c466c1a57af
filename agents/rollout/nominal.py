"""Certainty equivalence: after the first stage, every disturbance takes its typical value."""

from dataclasses import dataclass, replace

import numpy as np

from ...core.model import FiniteModel, Model
from ...core.numerics import noise
from ...core.numerics.expectations import exact_q_factors
from ...core.types import Controls, Floats, States
from .contract import Search
from .memo import Memo
from .sampled import Sampled


@dataclass(frozen=True)
class Nominal:
    """The first stage stays random, or Q-factors would be blind to the risk of each control."""

    model: Model
    later: Sampled
    """Simulates the certainty-equivalent model."""
    simulations: int | None
    """How many samples of the first stage to take; None to list its outcomes."""

    def q_factors(self, states: States, controls: Controls) -> tuple[Floats, Floats]:
        value = Memo(self._cost_to_go, self.later.key, 1)
        if self.simulations is None:
            assert isinstance(self.model, FiniteModel)
            return exact_q_factors(self.model, states, controls, value), np.zeros(len(states))
        one_stage = replace(
            self.later.simulator, model=self.model, lookahead=(), horizon=0, terminal=value
        )
        first = replace(self.later, simulator=one_stage, simulations=self.simulations)
        return first.q_factors(states, controls)

    def deeper(self, search: Search) -> "Nominal":
        return replace(self, later=self.later.deeper(search))

    def _cost_to_go(self, states: States) -> Floats:
        count = self.later.simulations  # more than one only if the base policy is random
        streams = noise.streams(self.later.seed, 0, count)
        plays = (self.later.simulator.play(states, None, np.full(len(states), s)) for s in streams)
        return sum(plays, np.zeros(len(states))) / count

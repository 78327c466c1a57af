"""Models that planners derive from a problem's own."""

import numpy as np

from ..model import Constrained, HasNominal, Model
from ..types import Controls, Disturbances, Floats, Mask, States

PENALTY = 1e4


class Variant(Model):
    """The same problem, until a subclass changes a part of it."""

    def __init__(self, model: Model) -> None:
        self.model = model
        self.control_space = model.control_space
        self.observation_space = model.observation_space
        self.noise_size = model.noise_size
        self.discount = model.discount
        self.max_stages = model.max_stages
        if isinstance(model, HasNominal):
            self.nominal = model.nominal

    def initial(self, rng: np.random.Generator, count: int) -> States:
        return self.model.initial(rng, count)

    def disturbance(self, states: States, controls: Controls, noise: Floats) -> Disturbances:
        return self.model.disturbance(states, controls, noise)

    def step(
        self, states: States, controls: Controls, w: Disturbances
    ) -> tuple[States, Floats, Mask]:
        return self.model.step(states, controls, w)


class CertaintyEquivalent(Variant):
    """The deterministic model in which w is always nominal."""

    def __init__(self, model: Model) -> None:
        super().__init__(model)
        self.noise_size = 0

    def disturbance(self, states: States, controls: Controls, noise: Floats) -> Disturbances:
        return self.nominal(states, controls)


class Penalised(Variant):
    """Leaving the constraints costs `PENALTY` for each unit of violation, at each stage."""

    def __init__(self, model: Model) -> None:
        super().__init__(model)
        assert isinstance(model, Constrained)
        self._violation = model.violation

    def step(
        self, states: States, controls: Controls, w: Disturbances
    ) -> tuple[States, Floats, Mask]:
        after, costs, done = self.model.step(states, controls, w)
        return after, costs + PENALTY * self._violation(after), done


def with_penalties(model: Model) -> Model:
    """The model for a planner that knows only costs."""
    return Penalised(model) if isinstance(model, Constrained) else model

"""Settling how a rollout agent takes its expectations."""

from dataclasses import replace

from ...core.agent import PolicyAgent
from ...core.errors import InputError
from ...core.model import FiniteModel, HasNominal
from ...core.numerics.policy_cost import PolicyCost
from ...core.numerics.simulator import Simulator
from ...core.policy import RandomPolicy, key_for
from ...core.problems.wrappers import CertaintyEquivalent
from ...core.types import Key
from .adaptive import Adaptive
from .contract import Expectation
from .exact import Exact, is_small
from .nominal import Nominal
from .sampled import Sampled

METHODS = ("auto", "exact", "sample", "nominal")
NOMINAL_OUTCOMES = 256  # `nominal` lists the first stage's outcomes up to this many


class Estimator:
    """Gives each decision its `Expectation`, by one of `METHODS`.

    With `never_sample`, `auto` is exact whatever the size, and a method that samples is refused.
    """

    def __init__(
        self, simulator: Simulator, method: str, adaptive: bool = False, never_sample: bool = False
    ) -> None:
        self._sampling = Adaptive if adaptive and method != "nominal" else Sampled
        model = simulator.model
        base = simulator.base
        horizon = simulator.horizon
        if never_sample and (method == "sample" or isinstance(base, RandomPolicy)):
            cause = "expectation=sample" if method == "sample" else "a random base policy"
            raise InputError(
                f"Rollout with {cause} must sample, so it cannot be evaluated exactly."
            )
        if never_sample and isinstance(base, PolicyAgent):
            base = base.exact()
        self.simulator = replace(simulator, base=base)
        self.key: Key = model.key
        if simulator.terminal is None and not isinstance(base, RandomPolicy):
            self.key = key_for(model, base)

        self._exact: Exact | None = None
        if isinstance(model, FiniteModel) and not isinstance(base, RandomPolicy):
            if method == "exact" or (
                method == "auto" and (never_sample or is_small(model, base, self.key, horizon))
            ):
                cost = PolicyCost(
                    model, base, self.key, horizon=horizon, terminal=simulator.terminal
                )
                self._exact = Exact(model, cost, self.key)
        elif method == "exact":
            raise InputError(
                "expectation=exact needs a model that lists its outcomes, and a base policy that "
                "is not random. Use expectation=auto."
            )
        if method == "nominal" and not isinstance(model, HasNominal):
            raise InputError("expectation=nominal needs a model with a nominal disturbance.")
        self._list_first_stage = isinstance(model, FiniteModel) and (
            never_sample or model.branching <= NOMINAL_OUTCOMES
        )
        self.method = "exact" if self._exact else "sample" if method == "auto" else method

    def __call__(self, simulations: int, seed: int) -> Expectation:
        if self._exact is not None:
            return self._exact
        simulator = self.simulator
        model = self.simulator.model
        if self.method == "nominal":
            simulator = replace(simulator, model=CertaintyEquivalent(model))
        random = simulator.model.noise_size or isinstance(simulator.base, RandomPolicy)
        sampled = self._sampling(simulator, simulations if random else 1, self.key, seed)
        if self.method == "nominal":
            return Nominal(model, sampled, None if self._list_first_stage else simulations)
        return sampled

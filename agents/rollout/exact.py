"""Exact expectations, over every outcome that the model lists."""

from functools import partial

import numpy as np

from ...core.errors import InputError
from ...core.model import FiniteModel
from ...core.numerics.expectations import exact_q_factors
from ...core.numerics.policy_cost import PolicyCost
from ...core.types import Controls, Floats, Key, Policy, States, Value
from .contract import Search
from .memo import Memo

AUTO_TRANSITIONS = 100_000


class Exact:
    """Q(x, u) = E[g(x, u, w) + α J(f(x, u, w))]. Values are kept from one decision to the next."""

    def __init__(self, model: FiniteModel, value: Value, key: Key) -> None:
        self.model = model
        self.value = value
        self.key = key
        self._deeper: dict[Search, Exact] = {}

    def q_factors(self, states: States, controls: Controls) -> tuple[Floats, Floats]:
        return exact_q_factors(self.model, states, controls, self.value), np.zeros(len(states))

    def deeper(self, search: Search) -> "Exact":
        """J(x) becomes the least Q(x, u)."""
        if search not in self._deeper:
            value = Memo(partial(self._least, search), self.key, search.width)
            self._deeper[search] = Exact(self.model, value, self.key)
        return self._deeper[search]

    def _least(self, search: Search, states: States) -> Floats:
        return search(self, states, 0).values


def is_small(model: FiniteModel, base: Policy, key: Key, horizon: int | None) -> bool:
    """Whether the base policy, from a few starts, ends within `AUTO_TRANSITIONS` transitions."""
    if model.branching > AUTO_TRANSITIONS:
        return False
    starts = model.initial(np.random.default_rng(0), 8)
    stages = None if horizon is None else horizon + 1
    cost = PolicyCost(model, base, key, horizon=stages, max_transitions=AUTO_TRANSITIONS)
    try:
        return bool(np.isfinite(cost(starts)).all())
    except InputError:
        return False

"""Minimising the Q-factor over all of a state's controls, or over a shortlist."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ...core.controls import all_controls, legal_among
from ...core.model import Model
from ...core.policy import RandomPolicy, Ranks
from ...core.types import Controls, Mask, Policy, States
from ..base import follow
from .contract import Choice, Expectation, compare, first_minimum


@dataclass(frozen=True, eq=False)
class Listing:
    """μ̃(x) = argmin over u of Q(x, u). Ties go to the base policy, then to the earlier control."""

    model: Model
    base: Policy | RandomPolicy
    width: int
    """How many controls to list."""
    ranking: Ranks | None = None
    """Supplies them if they are a shortlist."""

    def __call__(self, expectation: Expectation, states: States, seed: int) -> Choice:
        controls, tried = self._candidates(states, seed)
        comparison = compare(expectation, states, controls, tried)
        best = np.arange(len(states)), first_minimum(comparison.q_factors)
        return Choice(controls[best], comparison.q_factors[best], [comparison])

    def listed(self, states: States) -> tuple[Controls, Mask]:
        """The controls for each state, and which of them are legal."""
        if self.ranking is not None:
            controls = self.ranking.best(states, self.width)
            return controls, controls >= 0
        controls = np.broadcast_to(self._all, (len(states), *self._all.shape))
        return controls, legal_among(self.model, states, self._all)

    def _candidates(self, states: States, seed: int) -> tuple[Controls, Mask]:
        """The base policy's control and then the others, and which of them to try."""
        base = follow(self.base, states, seed)[:, None]
        others, legal = self.listed(states)
        differs = (others != base).reshape(*legal.shape, -1).any(axis=2)
        tried = np.column_stack([np.ones(len(states), bool), legal & differs])
        return np.concatenate([base, others], axis=1), tried

    @cached_property
    def _all(self) -> Controls:
        return all_controls(self.model)

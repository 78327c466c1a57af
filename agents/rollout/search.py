"""Minimising the Q-factor over all of a state's controls, or over a shortlist."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from gymnasium import spaces

from ...core.errors import TooLargeError
from ...core.model import Model
from ...core.policy import RandomPolicy, Ranks
from ...core.spaces import mask_shape
from ...core.types import Controls, Mask, Policy, States
from ..base import follow
from .contract import Choice, Expectation, compare, first_minimum

MAX_JOINT_CONTROLS = 20_000


def count_controls(model: Model) -> int:
    """How many controls there are to list. Refuses if a joint control has too many."""
    space = model.control_space
    if not isinstance(space, spaces.MultiDiscrete):
        return mask_shape(space)[0]
    count = math.prod(space.nvec.tolist())
    if count > MAX_JOINT_CONTROLS:
        raise TooLargeError(
            f"The {len(space.nvec)} agents have about 10^{math.log10(count):.0f} joint controls, "
            f"and rollout searches at most {MAX_JOINT_CONTROLS:,}. Use multiagent-rollout, which "
            "chooses for one agent at a time."
        )
    return count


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
        base = follow(self.base, states, seed)[:, None]
        others, legal = self._candidates(states)
        differs = (others != base).reshape(*legal.shape, -1).any(axis=2)
        controls = np.concatenate([base, others], axis=1)
        tried = np.column_stack([np.ones(len(states), bool), legal & differs])

        comparison = compare(expectation, states, controls, tried)
        best = np.arange(len(states)), first_minimum(comparison.q_factors)
        return Choice(controls[best], comparison.q_factors[best], [comparison])

    def _candidates(self, states: States) -> tuple[Controls, Mask]:
        if self.ranking is not None:
            controls = self.ranking.best(states, self.width)
            return controls, controls >= 0
        legal, controls = self.model.legal(states), self._all_controls
        if controls.ndim == 2:  # a joint control is legal if each component is
            legal = np.logical_and.reduce(legal[:, np.arange(controls.shape[1]), controls], axis=2)
        return np.broadcast_to(controls, (len(states), *controls.shape)), legal

    @cached_property
    def _all_controls(self) -> Controls:
        space = self.model.control_space
        if isinstance(space, spaces.MultiDiscrete):
            return np.array(list(np.ndindex(*space.nvec)))
        return np.arange(self.width)

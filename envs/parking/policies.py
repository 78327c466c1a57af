"""The base policies of parking."""

from functools import cached_property

import numpy as np

from ...core.policy import Policy
from ...core.types import Array, Controls, Floats, States
from . import kernels


class FirstFree(Policy):
    """Park if the spot is free, else go forward."""

    def controls(self, states: States, noise: Floats) -> Controls:
        return np.where(kernels.here(states)[2], kernels.PARK, kernels.FORWARD)


class Threshold(Policy):
    """Park if the price is at most the expected cost of driving on, and never turn back.

    It is the best policy that never turns back, so on a one-way street it is optimal.
    """

    def __init__(self, deadline: int, rules: Floats, prices: Floats) -> None:
        self.deadline = deadline
        self.rules = rules
        self.prices = prices

    def controls(self, states: States, noise: Floats) -> Controls:
        return _look_up(self._tables[1], states).astype(np.int64)

    def cost_to_go(self, states: States) -> Floats:
        """The policy's cost if nothing is known of the spots ahead."""
        return _look_up(self._tables[0], states)

    @cached_property
    def _tables(self) -> tuple[Array, Array]:
        return kernels.solve_forward_only(self.deadline, self.rules, self.prices)


def _look_up(table: Array, states: States) -> Array:
    spots, left, free = kernels.here(states)
    return table[left, spots, free.view(np.int8)]

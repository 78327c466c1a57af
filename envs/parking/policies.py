"""The base policies of parking."""

from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from ...core.types import Array, Controls, Floats, States
from . import kernels

if TYPE_CHECKING:
    from .model import Parking


def first_free(states: States) -> Controls:
    """Park if the spot is free, else go forward."""
    return np.where(kernels.here(states)[2], kernels.PARK, kernels.FORWARD)


class Threshold:
    """Park if the price is at most the expected cost of driving on, and never turn back.

    It is the best policy that never turns back, so on a one-way street it is optimal.
    """

    def __init__(self, model: "Parking") -> None:
        self.model = model

    def __call__(self, states: States) -> Controls:
        return _look_up(self._tables[1], states).astype(np.int64)

    def cost_to_go(self, states: States) -> Floats:
        """The policy's cost if nothing is known of the spots ahead."""
        return _look_up(self._tables[0], states)

    @cached_property
    def _tables(self) -> tuple[Array, Array]:
        return kernels.solve_forward_only(self.model.deadline, self.model.rules, self.model.costs)


def _look_up(table: Array, states: States) -> Array:
    spots, left, free = kernels.here(states)
    return table[left, spots, free.view(np.int8)]

"""What a solver returns."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from ...core.errors import InputError
from ...core.policy import batched
from ...core.types import Controls, Floats, Ints, Mask, States
from .table import Table


@dataclass(frozen=True, eq=False)
class Solution:
    """A policy and its cost-to-go, over the states of a table."""

    table: Table
    values: Floats = field(repr=False)
    """The cost-to-go of each of `table.states`; infinite where it means paying for ever.

    With `average_cost`, the differential cost, which is 0 in the first state where it is finite.
    """
    rows: Ints = field(repr=False)
    """The row of the table that each state picks."""
    error_bound: float = 0.0
    """How far `values`, and the policy's true cost, may be from the answer, rounding aside.

    With `average_cost`, the same of `gains`.
    """
    iterations: int = 1
    next_values: Floats | None = field(default=None, repr=False)
    """The cost-to-go one stage later, where it differs."""
    violations: Floats | None = field(default=None, repr=False)
    """The least expected violation from each state, if some start cannot keep the constraints."""
    gains: Floats | None = field(default=None, repr=False)
    """With `average_cost`, the cost per stage from each of `table.states`."""
    gain_bounds: tuple[float, float] | None = None
    """Every finite one of the true gains lies between these, rounding aside."""

    @property
    def gain(self) -> float:
        """The cost per stage from the model's starts."""
        if self.gains is None:
            raise InputError("Only a problem with average_cost = True has a gain. Read values.")
        if self.gains.min() == self.gains.max():
            return float(self.gains[0])
        starts, chances = self.table.model.starts()
        return float(self.gains[self.table.numbers(starts[chances > 0])] @ chances[chances > 0])

    @property
    def controls(self) -> Controls:
        """The control in each of `table.states`."""
        return self.table.controls[self.table.choices[self.rows]]

    @batched
    def policy(self, states: States) -> Controls:
        """The control in each state of a batch."""
        return self.table.controls[self.table.choices[self.rows[self.table.numbers(states)]]]

    @batched
    def cost_to_go(self, states: States) -> Floats:
        """The cost from each state of a batch; infinite where it cannot keep the constraints."""
        numbers = self.table.numbers(states)
        if self.violations is None:
            return self.values[numbers]
        return np.where(self.violations[numbers] > 0, np.inf, self.values[numbers])

    def q_factors(self, states: States) -> Floats:
        """(batch, controls), in the order of `table.controls`; infinite for an illegal control."""
        table = self.table
        numbers = self.table.numbers(states)
        firsts = table.firsts[numbers, None]
        lasts = table.firsts[numbers + 1, None]
        rows = firsts + np.arange(len(table.controls))
        batch = (rows < lasts).nonzero()[0]
        rows = rows[rows < lasts]
        q = np.full((len(numbers), len(table.controls)), np.inf)
        q[batch, table.choices[rows]] = self._all_q_factors[rows]
        return q

    @cached_property
    def endless(self) -> Mask | None:
        """The states whose cost is infinite only for want of an end; None if there are none."""
        infinite = self.values == np.inf
        return (
            infinite & self.table.can_stay_finite()
            if infinite.any() and self.gains is None
            else None
        )

    @cached_property
    def _all_q_factors(self) -> Floats:
        return self.table.q_factors(self.values if self.next_values is None else self.next_values)

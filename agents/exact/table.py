"""A finite problem as sparse arrays."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ...core.errors import InputError
from ...core.model import Model
from ...core.numerics.costs import TIE
from ...core.numerics.expectations import Transitions
from ...core.numerics.markov_chain import Chain, total_costs
from ...core.numerics.state_index import StateIndex, as_batch
from ...core.types import Controls, Floats, Ints, Mask, States
from . import kernels


class Block(NamedTuple):
    """Some consecutive rows of a table."""

    owners: Ints
    choices: Ints
    costs: Floats
    violations: Floats
    """Empty unless the table goes on past violations."""
    lengths: Ints
    targets: Ints
    weights: Floats

    @classmethod
    def of(cls, owners: Ints, choices: Ints, step: Transitions, violating: bool = False) -> "Block":
        """From transitions in which numbers stand in for the states."""
        if not (step.costs > -np.inf).all():
            raise InputError("The model gave a cost that is NaN or minus infinity.")
        merged = kernels.compress(len(owners), step.rows, step.states, step.weights)
        violations = step.violations if violating else np.empty(0)
        return cls(
            owners.astype(np.uint32), choices.astype(np.uint32), step.costs, violations, *merged
        )

    @classmethod
    def join(cls, blocks: Sequence["Block"]) -> "Block":
        return (
            blocks[0] if len(blocks) == 1 else cls(*map(np.concatenate, zip(*blocks, strict=True)))
        )


@dataclass(frozen=True, eq=False, repr=False)
class Table:
    """One row for each state and legal control, state by state. A policy picks a row for each."""

    model: Model
    state_index: StateIndex
    controls: Controls
    """All of the model's controls."""
    firsts: Ints
    """State x owns rows `firsts[x]` to `firsts[x + 1]`."""
    owners: Ints
    """The state of each row."""
    choices: Ints
    """The control of each row, as an index into `controls`."""
    costs: Floats
    """The expected stage cost of each row."""
    violations: Floats
    """The same of the violation. Empty if the starts can avoid any: rows that violate then cost
    infinity, and what follows them is not listed."""
    transitions: Chain
    """Probability times discount. Outcomes that end the episode are left out."""

    @classmethod
    def of(cls, model: Model, state_index: StateIndex, controls: Controls, rows: Block) -> "Table":
        firsts = _bounds(np.bincount(rows.owners))
        bounds = _bounds(rows.lengths)
        chain = Chain(bounds, rows.targets, rows.weights)
        return cls(
            model,
            state_index,
            controls,
            firsts,
            rows.owners,
            rows.choices,
            rows.costs,
            rows.violations,
            chain,
        )

    def __len__(self) -> int:
        return len(self.firsts) - 1

    def __repr__(self) -> str:
        return f"Table({len(self):,} states, {len(self.transitions.targets):,} transitions)"

    @property
    def discount(self) -> float:
        return self.model.discount

    @property
    def states(self) -> States:
        return self.state_index.states[: len(self)]

    def numbers(self, states: States) -> Ints:
        """The place of each state in the table."""
        states = as_batch(self.model, states)
        numbers = self.state_index.find(states)
        if (missing := (numbers < 0) | (numbers >= len(self))).any():
            raise InputError(
                f"The state {states[missing.argmax()]} is not in the table, because it cannot be "
                "reached from the starts. Give it to tabulate as one of them."
            )
        return numbers

    def q_factors(self, values: Floats) -> Floats:
        """Q(x, u) = g(x, u) + α Σ p(y | x, u) J(y), for each row."""
        return kernels.q_factors(self.costs, *self.transitions, values)

    def best_rows(self, q_factors: Floats) -> Ints:
        """For each state, the first of its rows with the least Q-factor."""
        return kernels.best_rows(self.firsts, q_factors)

    def chain(self, policy: Ints) -> Chain:
        return Chain(*kernels.pick_rows(*self.transitions, policy))

    def evaluate(self, policy: Ints) -> Floats:
        """J_μ, the solution of J = g_μ + α P_μ J."""
        return total_costs(self.chain(policy), self.costs[policy])

    @cached_property
    def typical_cost(self) -> float:
        """The median size of the stage costs that are neither 0 nor infinite."""
        sizes = abs(self.costs[:: 1 + len(self.costs) // 10_000])
        if not (usable := (sizes > 0) & (sizes < np.inf)).any():
            sizes = abs(self.costs)
            usable = (sizes > 0) & (sizes < np.inf)
        return float(np.median(sizes[usable])) if usable.any() else 1.0

    def only(self, rows: Mask) -> "Table":
        """The table in which all other rows cost infinity."""
        return replace(self, costs=np.where(rows, self.costs, np.inf), violations=np.empty(0))

    def can_stay_finite(self) -> Mask:
        """The states from which some policy never meets a row that costs infinity."""
        bounds, targets, _ = self.transitions
        return kernels.keep_closed(self.firsts, bounds, targets, self.costs < np.inf)

    def least_rows(self, q_factors: Floats) -> Mask:
        """The rows whose Q-factor, which must not be negative, ties with their state's least."""
        return q_factors <= q_factors[self.best_rows(q_factors)][self.owners] * (1 + TIE)

    @cached_property
    def backward_order(self) -> Ints | None:
        """The states, each after all that it can lead to; None if a state can recur."""
        order = kernels.post_order(self.transitions.bounds[self.firsts], self.transitions.targets)
        return order if len(order) == len(self) else None


def _bounds(lengths: Ints) -> Ints:
    bounds = np.zeros(len(lengths) + 1, np.uint32)
    np.cumsum(lengths, out=bounds[1:], dtype=np.uint32)
    return bounds

"""The one rule by which every planner compares: less violation first, then less cost.

Two numbers tie if they differ by no more than rounding could, relative to their size. So no
decision depends on the unit of the costs. The kernels of other files compile `exceeds`, `worse` and
`add` in: after editing those, delete the `__pycache__` folders.
"""

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple, TypeAlias

import numpy as np

from ..errors import InputError
from ..model import NEGLIGIBLE
from ..types import Floats, Ints, Mask, States, Value
from .jit import either, kernel

TIE = 1e-12


class Costs(NamedTuple):
    """The cost of each trajectory of a batch, or its expectation, and the same of its violation.

    Violations add up over the stages, and are discounted, as costs are.
    """

    cost: Floats
    violation: Floats


CostToGo: TypeAlias = Callable[[States], Costs]


def no_costs(count: int) -> Costs:
    return Costs(np.zeros(count), np.zeros(count))


def stages_that_count(weight: float, discount: float, stages: int) -> tuple[int, bool]:
    """How many come before the weight is negligible, and whether it then is."""
    if discount == 1:
        return stages, False
    count = max(1, math.floor(math.log(NEGLIGIBLE / weight) / math.log(discount)) + 1)
    return min(count, stages), count <= stages


def violating_nothing(value: Value, states: States) -> Costs:
    """A terminal value as a `CostToGo`."""
    return Costs(value(states), np.zeros(len(states)))


def least_of(alternatives: Sequence[Costs]) -> tuple[Costs, Ints]:
    """For each row, the best of several alternatives, and which that is."""
    cost, violation = (np.column_stack(each) for each in zip(*alternatives, strict=True))
    which = least(cost, violation).argmax(axis=1)
    rows = np.arange(len(cost))
    return Costs(cost[rows, which], violation[rows, which]), which


@either
def exceeds(one: float, other: float) -> bool:
    """Whether `one` is the larger by more than rounding."""
    return one - other > TIE * min(abs(one), abs(other))


@either
def worse(cost: float, violation: float, other_cost: float, other_violation: float) -> bool:
    """The rule, for one pair."""
    if violation == other_violation:
        return exceeds(cost, other_cost)
    return exceeds(violation, other_violation) or (
        not exceeds(other_violation, violation) and exceeds(cost, other_cost)
    )


@either
def add(one: float, other: float) -> float:
    """A sum that is exactly 0 where the two cancel, so that it ties with other zeros."""
    total = one + other
    return 0.0 if abs(total) < TIE * abs(one) else total


@kernel
def least(cost: Floats, violation: Floats) -> Mask:
    """The rule, for each row of two matrices: which entries are best, or tie with the best."""
    best = np.empty(cost.shape, np.bool_)
    for row in range(len(cost)):
        safest = np.inf
        for column in range(cost.shape[1]):
            if np.isnan(cost[row, column]) or np.isnan(violation[row, column]):
                raise InputError("A cost is NaN. Check the model and the terminal value.")
            safest = min(safest, violation[row, column])
        cheapest = np.inf
        for column in range(cost.shape[1]):
            best[row, column] = not exceeds(violation[row, column], safest)
            if best[row, column]:
                cheapest = min(cheapest, cost[row, column])
        for column in range(cost.shape[1]):
            best[row, column] &= not exceeds(cost[row, column], cheapest)
    return best


def ranked(cost: Floats, violation: Floats) -> Ints:
    """The places of a list, by least `violation` and then `cost`. Ties keep their order."""
    if not np.count_nonzero(violation):
        return np.argsort(_level(cost), kind="stable")
    return np.lexsort((_level(cost), _level(violation)))


def shown(cost: Floats, violation: Floats) -> Floats:
    """The costs, with infinity wherever another entry along the last axis violates less."""
    safest = violation.min(axis=-1, keepdims=True)
    return np.where(violation > safest * (1 + TIE), np.inf, cost)


def add_at(totals: Floats, rows: Ints, weights: Floats, amounts: Floats) -> None:
    """totals[rows] += weights · amounts. A row may repeat, and a weight of 0 adds nothing."""
    if np.shape(amounts) != rows.shape:
        raise InputError(f"Expected a cost for each of {len(rows)} states, not {amounts!r}.")
    _add_at(totals, rows, weights, np.asarray(amounts, np.float64))


@kernel
def _add_at(totals: Floats, rows: Ints, weights: Floats, amounts: Floats) -> None:
    """`weights` has one entry for each row, or one for all."""
    for place, row in enumerate(rows):
        weight = weights[min(place, len(weights) - 1)]
        if weight:
            totals[row] = add(totals[row], weight * amounts[place])


def _level(values: Floats) -> Floats:
    """With each run of values that tie replaced by its least."""
    return _level_in_order(values, values.argsort())


@kernel
def _level_in_order(values: Floats, order: Ints) -> Floats:
    levelled = values.copy()
    for place in range(1, len(order)):
        below = levelled[order[place - 1]]
        if not exceeds(values[order[place]], below):
            levelled[order[place]] = below
    return levelled

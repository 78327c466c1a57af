"""The expected total cost of a finite Markov chain: the solution of J = g + PJ."""

from typing import NamedTuple

import numpy as np

from .deliberation import check_time
from .errors import InputError
from .jit import kernel
from .types import Floats, Ints, Mask

TOLERANCE = 1e-13
MAX_SWEEPS = 1_000_000


class Chain(NamedTuple):
    """P in compressed sparse rows. What a row lacks of summing to 1 is its chance of ending."""

    bounds: Ints
    targets: Ints
    weights: Floats


def total_costs(chain: Chain, costs: Floats, ends: Mask) -> Floats:
    """J, to a relative error of `TOLERANCE`; infinite where the chain can pay for ever.

    `ends` marks the states whose row of P sums to less than 1.
    """
    endless = ~_can_reach(chain, ends)
    values, unresolved = np.zeros(len(costs)), np.ones(len(costs))
    if endless.any():
        # Of the states that cannot end, those that can never pay again cost nothing.
        free = endless & ~_can_reach(chain, costs != 0)
        endless = ~_can_reach(chain, ends | free)
        if (costs[endless] < 0).any():
            raise InputError(
                "The policy can go on for ever with negative costs, so its cost is not defined. "
                "Give the problem a discount below 1, or rollout a horizon."
            )
        unresolved[free | endless] = 0
        costs = np.where(endless, np.inf, costs)
    for _ in range(MAX_SWEEPS):
        if _sweep(*chain, costs, values, unresolved) < TOLERANCE:
            return values
        check_time()
    raise InputError(f"The policy's cost did not converge in {MAX_SWEEPS:,} sweeps.")


def _can_reach(chain: Chain, goals: Mask) -> Mask:
    reached = goals.copy()
    while not reached.all() and _spread_back(chain.bounds, chain.targets, reached):
        pass
    return reached


@kernel
def _spread_back(bounds: Ints, targets: Ints, reached: Mask) -> bool:
    grew = False
    for state in range(len(reached) - 1, -1, -1):
        for edge in range(bounds[state], bounds[state + 1]):
            if reached[targets[edge]] and not reached[state]:
                reached[state] = grew = True
    return grew


@kernel
def _sweep(
    bounds: Ints, targets: Ints, weights: Floats, costs: Floats, values: Floats, unresolved: Floats
) -> float:
    """One Gauss-Seidel sweep, last state first, which is exact at once for a layered chain.

    `unresolved` is the weight of the paths that a value does not cover yet. Its largest entry,
    which is returned, bounds the relative error.
    """
    worst = 0.0
    for state in range(len(costs) - 1, -1, -1):
        value, weight = costs[state], 0.0
        for edge in range(bounds[state], bounds[state + 1]):
            value += weights[edge] * values[targets[edge]]
            weight += weights[edge] * unresolved[targets[edge]]
        values[state], unresolved[state] = value, weight
        worst = max(worst, weight)
    return worst

"""The expected total cost of a finite Markov chain: the solution of J = g + PJ."""

from typing import NamedTuple

import numpy as np

from ..deliberation import check_time
from ..errors import InputError
from ..types import Floats, Ints, Mask
from .jit import kernel

TOLERANCE = 1e-15
CERTAIN = 1 - 1e-12  # probabilities that sum to this much are taken to sum to 1
SWEEPS_BEFORE_FACTORING = 500
MAX_FACTORING_WORK = 2e12  # states times bandwidth squared: a grid of a million states passes
MAX_FACTORED_BAND = 5000
MAX_SWEEPS = 1_000_000


class Chain(NamedTuple):
    """P in compressed sparse rows. What a row lacks of summing to 1 is its chance of ending."""

    bounds: Ints
    targets: Ints
    weights: Floats


def total_costs(chain: Chain, costs: Floats, ends: Mask | None = None) -> Floats:
    """J, exact but for rounding; infinite where the chain can pay for ever.

    `ends` marks the states whose row of P sums to less than 1, if the caller knows them.
    """
    ends = can_end(chain) if ends is None else ends
    endless = ~_can_reach(chain, ends)
    free = np.zeros(len(costs), bool)
    if endless.any():
        # Of the states that cannot end, those that can never pay again cost nothing.
        free = endless & ~_can_reach(chain, costs != 0)
        endless = ~_can_reach(chain, ends | free)
        if (costs[endless] < 0).any():
            raise endless_gain()
    infinite = _can_reach(chain, endless | (costs == np.inf))
    values = np.where(infinite, np.inf, 0.0)
    unknown = ~(free | infinite)

    order = np.flatnonzero(unknown)
    unresolved = unknown.astype(float)
    orders = order[::-1].copy(), order  # last state first is exact at once for a layered chain
    for sweep in range(MAX_SWEEPS):
        if _sweep(*chain, costs, values, unresolved, orders[sweep % 2]) < TOLERANCE:
            return values
        if sweep == SWEEPS_BEFORE_FACTORING and _factor(chain, costs, values, order):
            return values
        check_time()
    raise InputError(f"The policy's cost did not converge in {MAX_SWEEPS:,} sweeps.")


def endless_gain() -> InputError:
    return InputError(
        "A policy can go on for ever with negative costs, so its cost is not defined. "
        "Give the problem a discount below 1, or rollout a horizon."
    )


def can_end(chain: Chain) -> Mask:
    """The rows that sum to less than 1."""
    return _row_sums(chain.bounds, chain.weights) < CERTAIN


def _can_reach(chain: Chain, goals: Mask) -> Mask:
    if goals.all() or not goals.any():
        return goals.copy()
    owners = np.arange(len(goals))
    return steps_to(goals, owners, np.ones_like(goals), chain.bounds, chain.targets) >= 0


def _factor(chain: Chain, costs: Floats, values: Floats, unknown: Ints) -> bool:
    """Solve (I - P)J = g by sparse LU, for a chain too slow to sweep, unless LU would fill in."""
    from scipy import sparse
    from scipy.sparse import csgraph, linalg

    whole = sparse.csr_array((chain.weights, chain.targets, chain.bounds), (len(costs),) * 2)
    matrix = sparse.eye_array(len(unknown), format="csr") - whole[unknown][:, unknown]
    places = np.argsort(csgraph.reverse_cuthill_mckee(matrix))
    rows, columns = matrix.nonzero()
    band = float(abs(places[rows] - places[columns]).max())
    if band > MAX_FACTORED_BAND or len(unknown) * band**2 > MAX_FACTORING_WORK:
        return False
    values[unknown] = linalg.splu(matrix.tocsc()).solve(costs[unknown])
    return True


@kernel
def steps_to(goals: Mask, owners: Ints, usable: Mask, bounds: Ints, targets: Ints) -> Ints:
    """The fewest steps in which each state may reach a goal; -1 if it cannot.

    A state may leave by any usable row that it owns. The search is breadth first, backwards.
    """
    firsts = np.zeros(len(goals) + 2, np.int64)
    for row in np.flatnonzero(usable):
        for edge in range(bounds[row], bounds[row + 1]):
            firsts[targets[edge] + 2] += 1
    firsts = np.cumsum(firsts)
    sources = np.empty(firsts[-1], np.int32)
    for row in np.flatnonzero(usable):
        for edge in range(bounds[row], bounds[row + 1]):
            sources[firsts[targets[edge] + 1]] = owners[row]
            firsts[targets[edge] + 1] += 1

    steps = np.full(len(goals), -1)
    queue = np.empty(len(goals), np.int64)
    queued = 0
    for state in np.flatnonzero(goals):
        steps[state] = 0
        queue[queued] = state
        queued = queued + 1
    place = 0
    while place < queued < len(goals):
        state = queue[place]
        place = place + 1
        for source in sources[firsts[state] : firsts[state + 1]]:
            if steps[source] < 0:
                steps[source] = steps[state] + 1
                queue[queued] = source
                queued = queued + 1
    return steps


@kernel
def _row_sums(bounds: Ints, weights: Floats) -> Floats:
    sums = np.zeros(len(bounds) - 1)
    for row in range(len(sums)):
        for edge in range(bounds[row], bounds[row + 1]):
            sums[row] += weights[edge]
    return sums


@kernel
def _sweep(
    bounds: Ints,
    targets: Ints,
    weights: Floats,
    costs: Floats,
    values: Floats,
    unresolved: Floats,
    order: Ints,
) -> float:
    """One Gauss-Seidel sweep, in which a state's return to itself is solved for.

    `unresolved` is the weight of the paths that a value does not cover yet. Its largest entry,
    which is returned, bounds the relative error.
    """
    worst = 0.0
    for state in order:
        value = costs[state]
        weight = 0.0
        leaves = 1.0
        for edge in range(bounds[state], bounds[state + 1]):
            if targets[edge] == state:
                leaves -= weights[edge]
            else:
                value += weights[edge] * values[targets[edge]]
                weight += weights[edge] * unresolved[targets[edge]]
        if leaves != 1:
            value = value / leaves
            weight = weight / leaves
        # Subnormal numbers would slow the sweep a hundredfold.
        values[state] = value
        unresolved[state] = weight if weight > 1e-100 else 0.0
        worst = max(worst, weight)
    return worst

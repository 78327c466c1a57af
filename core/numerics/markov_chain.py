"""The expected total cost of a finite Markov chain: the solution of J = g + PJ."""

from functools import partial
from typing import Any, NamedTuple

import numpy as np

from ..agent import check_time
from ..errors import InputError
from ..types import Floats, Ints, Mask
from .jit import kernel

TOLERANCE = 1e-15
CERTAIN = 1 - 1e-12  # probabilities that sum to this much are taken to sum to 1
RESIDUAL = 1e-14  # relative to the terms of a state's equation
SWEEPS_BEFORE_KRYLOV = 8
KRYLOV_STEPS = 60
SWEEPS_BEFORE_FACTORING = 500
SMALL = 200  # states, whose sweeps take no time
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
    endless = ~can_reach(chain, ends)
    free = np.zeros(len(costs), bool)
    if endless.any():
        # Of the states that cannot end, those that can never pay again cost nothing.
        free = endless & ~can_reach(chain, costs != 0)
        endless = ~can_reach(chain, ends | free)
        if (costs[endless] < 0).any():
            raise endless_gain()
    infinite = can_reach(chain, endless | (costs == np.inf))
    values = np.where(infinite, np.inf, 0.0)
    unknown = ~(free | infinite)

    order = np.flatnonzero(unknown)
    unresolved = unknown.astype(float)
    orders = order[::-1].copy(), order  # last state first is exact at once for a layered chain
    left = 1.0
    for sweep in range(MAX_SWEEPS):
        before = left
        left = _sweep(*chain, costs, values, unresolved, orders[sweep % 2])
        if left < TOLERANCE:
            return values
        slow = sweep == SWEEPS_BEFORE_KRYLOV and left > 0.8 * before
        if slow and len(order) > SMALL and solve_by_krylov(chain, costs, values, order):
            return values
        if sweep == SWEEPS_BEFORE_FACTORING and _factor(chain, costs, values, order):
            return values
        check_time()
    raise InputError(f"The policy's cost did not converge in {MAX_SWEEPS:,} sweeps.")


def endless_gain() -> InputError:
    return InputError(
        "A policy can go on for ever with negative costs, so its cost is not defined. "
        "Give the problem a discount below 1 or average_cost = True, or rollout a horizon."
    )


def endless_cost(who: str) -> InputError:
    return InputError(
        f"{who} may go on paying for ever, so all controls cost infinity. A step limit round the "
        "environment is no part of its model. Give the problem a discount below 1 or "
        "average_cost = True, count the stages in its state and end it in step, or give rollout a "
        "horizon."
    )


def can_end(chain: Chain) -> Mask:
    """The rows that sum to less than 1."""
    return _row_sums(chain.bounds, chain.weights) < CERTAIN


def can_reach(chain: Chain, goals: Mask) -> Mask:
    if goals.all() or not goals.any():
        return goals.copy()
    owners = np.arange(len(goals))
    return steps_to(goals, owners, np.ones_like(goals), chain.bounds, chain.targets) >= 0


def solve_by_krylov(chain: Chain, costs: Floats, values: Floats, unknown: Ints) -> bool:
    """Solve (I - P)J = g by BiCGSTAB, in place. Other states than `unknown` must be worth 0.

    Sweeps take about 1/(1 - α) steps, and this about as many as the chain takes to mix. Where it
    mixes slowly too, as on a large grid, this gives up and leaves `values` as they were.
    """
    from scipy.sparse import linalg

    precondition = partial(_solve_triangle, *chain, unknown)
    shape = len(costs), len(costs)
    matrix = linalg.LinearOperator(shape, lambda x: x - _expect(*chain, unknown, x), dtype=float)
    inverse = linalg.LinearOperator(shape, precondition, dtype=float)
    own_costs, guess = np.zeros((2, len(costs)))
    own_costs[unknown] = costs[unknown]
    guess[unknown] = values[unknown]
    for _ in range(4):  # each round solves for the error of the last
        check_time()
        residual = own_costs - matrix @ guess
        terms = abs(own_costs) + _expect(*chain, unknown, abs(guess))
        if (abs(residual) <= RESIDUAL * terms).all():
            values[unknown] = guess[unknown]
            return True
        size = abs(residual).max()  # SciPy's tests for a breakdown are absolute
        with np.errstate(all="ignore"):
            error, failed = linalg.bicgstab(
                matrix, residual / size, rtol=1e-8, maxiter=KRYLOV_STEPS, M=inverse
            )
        if failed:
            return False
        guess += size * error
    return False


def _factor(chain: Chain, costs: Floats, values: Floats, unknown: Ints) -> bool:
    """Solve (I - P)J = g by sparse LU, for a chain too slow to sweep, unless LU would fill in."""
    from scipy import sparse
    from scipy.sparse import linalg

    whole = sparse.csr_array((chain.weights, chain.targets, chain.bounds), (len(costs),) * 2)
    matrix = sparse.eye_array(len(unknown), format="csr") - whole[unknown][:, unknown]
    if not can_factor(matrix):
        return False
    values[unknown] = linalg.splu(matrix.tocsc()).solve(costs[unknown])
    return True


def can_factor(matrix: Any) -> bool:
    """Whether a sparse matrix has a band narrow enough for LU."""
    from scipy.sparse import csgraph

    places = np.argsort(csgraph.reverse_cuthill_mckee(matrix))
    rows, columns = matrix.nonzero()
    band = float(abs(places[rows] - places[columns]).max(initial=0))
    return band <= MAX_FACTORED_BAND and len(places) * band**2 <= MAX_FACTORING_WORK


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
def _expect(bounds: Ints, targets: Ints, weights: Floats, states: Ints, values: Floats) -> Floats:
    """PJ in these states, and 0 in the others."""
    expected = np.zeros(len(values))
    for state in states:
        total = 0.0
        for edge in range(bounds[state], bounds[state + 1]):
            total += weights[edge] * values[targets[edge]]
        expected[state] = total
    return expected


@kernel
def _solve_triangle(
    bounds: Ints, targets: Ints, weights: Floats, states: Ints, costs: Floats
) -> Floats:
    """One sweep from J = 0, last state first."""
    values = np.zeros(len(costs))
    for state in states[::-1]:
        total = costs[state]
        for edge in range(bounds[state], bounds[state + 1]):
            total += weights[edge] * values[targets[edge]]
        values[state] = total
    return values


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

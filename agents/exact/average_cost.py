"""The least cost per stage, λ*, of a problem that never ends. Bellman's equation is

    λ* + h(x) = min over u of E[g(x, u, w) + h(f(x, u, w))] = (Th)(x)

where h(x) is the differential cost: how much more it costs to start in x than in the first state.
"""

from contextlib import suppress

import numpy as np

from ...core.agent import check_time
from ...core.errors import InputError
from ...core.model import Model
from ...core.numerics.average_cost import SlowMixingError, average_costs
from ...core.numerics.costs import TIE
from ...core.types import Floats, Ints
from . import kernels
from .solution import Solution
from .stopping import MAX_ITERATIONS, absolute, numbered, overdue, unfinished
from .table import Table
from .tabulation import as_table

STEP = 0.75  # τ
MAX_IMPROVEMENTS = 200  # before policy iteration hands back to relative value iteration


def relative_value_iteration(
    problem: Model | Table, *, tolerance: float | None = None, max_iterations: int = MAX_ITERATIONS
) -> Solution:
    """The least cost per stage, by h ← h + τ(Th - h), less a constant that keeps h from growing.

    Whatever h is, min(Th - h) ≤ λ* ≤ max(Th - h), and the policy that attains Th keeps those bounds
    too. A step τ below 1 makes them meet on a periodic chain. They meet late if the chain mixes
    slowly, and never if λ* depends on the state, so policy iteration finishes those problems.

    Args:
        problem: A model with `average_cost` that lists its outcomes, or its table.
        tolerance: The most by which the gain may miss the optimum. By default, 1e-10 of a typical
            stage cost.
        max_iterations: It raises `InputError` if these do not reach the tolerance.
    """
    iterations = numbered(max_iterations)
    table = as_table(problem)
    tolerance = absolute(tolerance, table)
    h = _first_values(table)
    finite = np.flatnonzero(h < np.inf)
    for iteration in iterations:
        check_time()
        q = table.q_factors(h)
        policy = table.best_rows(q)
        change = q[policy[finite]] - h[finite]
        low = float(change.min())
        high = float(change.max())
        if high - low <= tolerance:
            gains = np.where(h < np.inf, (low + high) / 2, np.inf)
            return Solution(
                table, h, policy, high - low, iteration, gains=gains, gain_bounds=(low, high)
            )
        if overdue(iteration):
            with suppress(SlowMixingError):  # a later policy may mix better
                steps = range(iteration, iteration + MAX_IMPROVEMENTS)
                if solution := _improve(table, policy, tolerance, steps):
                    return solution
        h[finite] += STEP * (change - change[0])
    raise unfinished("Relative value iteration", tolerance, iterations)


def gain_policy_iteration(table: Table, tolerance: float, iterations: range) -> Solution:
    """Policy iteration, from the policy with the least stage costs."""
    policy = table.best_rows(table.q_factors(_first_values(table)))
    if solution := _improve(table, policy, tolerance, iterations):
        return solution
    raise unfinished("Policy iteration", tolerance, iterations)


def gain_of(table: Table, policy: Ints, violations: Floats | None = None) -> Solution:
    """λ_μ and h_μ."""
    gains, h = average_costs(table.chain(policy), table.costs[policy])
    finite = gains < np.inf
    bounds = np.inf, np.inf
    if finite.any():
        h -= h[finite.argmax()]
        bounds = float(gains.min()), float(gains[finite].max())
    return Solution(table, h, policy, violations=violations, gains=gains, gain_bounds=bounds)


def _improve(table: Table, policy: Ints, tolerance: float, iterations: range) -> Solution | None:
    """Howard's policy iteration: the control that leads to the least gain, and then the least Q.

    A control changes only for a better one. None if the policy has not settled.
    """
    for iteration in iterations:
        check_time()
        own = gain_of(table, policy)
        assert own.gains is not None
        finite = np.flatnonzero(own.gains < np.inf)
        gains = own.gains[finite]
        h = own.values[finite]
        allowed = table if gains.min() == gains.max() else _keeping_the_gain(table, own.gains)
        q = allowed.q_factors(own.values)
        greedy = table.best_rows(q)[finite]
        better = q[policy[finite]] - q[greedy] > max(tolerance, kernels.ROUNDING * abs(h).max())
        if not better.any():
            change = q[greedy] - h
            bounds = float(change.min()), float(change.max())
            error = float(np.ptp(np.append(change - gains, 0)))
            return Solution(
                allowed, own.values, policy, error, iteration, gains=own.gains, gain_bounds=bounds
            )
        policy[finite[better]] = greedy[better]
    return None


def _keeping_the_gain(table: Table, gains: Floats) -> Table:
    """The table of the controls after which the expected gain is least."""
    next_gains = kernels.q_factors(
        np.where(table.costs < np.inf, 0, np.inf), *table.transitions, gains
    )
    least = next_gains[table.best_rows(next_gains)][table.owners]
    return table.only(next_gains <= least + TIE * abs(gains[gains < np.inf]).max())


def _first_values(table: Table) -> Floats:
    """0, or infinity where no policy avoids an infinite cost."""
    if not table.model.average_cost:
        raise InputError(
            "relative_value_iteration needs a problem with average_cost = True. For a total or a "
            "discounted cost, use value_iteration."
        )
    if len(table.violations):
        raise InputError(
            "Exact DP for a cost per stage needs a policy that keeps the constraints from every "
            "start, and there is none. Make the violation a cost, or use rollout."
        )
    finite = table.can_stay_finite()
    if not finite.any():
        raise InputError("Every policy may meet an infinite cost, from every state.")
    return np.where(finite, 0.0, np.inf)

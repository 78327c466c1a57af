"""The infinite-horizon methods: discounted, or undiscounted with a terminal state.

Each returns values within `tolerance` of J*, or raises. None stops quietly at its cap.
Under constraints, each finds the least cost among the policies that violate them least.
"""

from dataclasses import replace
from typing import Any

import numpy as np

from ...core import checks
from ...core.agent import check_time
from ...core.errors import InputError
from ...core.model import Model
from ...core.numerics.markov_chain import solve_by_krylov, total_costs
from ...core.types import Floats, Ints
from . import kernels
from .average_cost import gain_of, gain_policy_iteration
from .proper import start_from_above
from .secant import Secant
from .solution import Solution
from .stopping import (
    MAX_ITERATIONS,
    PATIENCE,
    ROUNDING_ONLY,
    absolute,
    numbered,
    overdue,
    unfinished,
)
from .table import Table
from .tabulation import as_table, refuse_average_cost

SLOW = 0.9  # an iteration that leaves more than this share of the last one's change is slow


def value_iteration(
    problem: Model | Table, *, tolerance: float | None = None, max_iterations: int = MAX_ITERATIONS
) -> Solution:
    """J ← TJ, in the Gauss-Seidel form: each state sees the newest values of the others.

    Args:
        problem: A model that lists its outcomes, or its table.
        tolerance: The most by which a cost-to-go may miss the optimum. By default, 1e-10 of a
            typical stage cost.
        max_iterations: It raises `InputError` if these do not reach the tolerance.
    """
    iterations = numbered(max_iterations)
    refuse_average_cost(problem, "value_iteration")
    table, violations = safest(as_table(problem))
    tolerance = absolute(tolerance, table)
    iterate = _Iterate(table)
    for iteration in iterations:
        change = iterate.minimise()
        if solution := iterate.finish(change, tolerance, iteration):
            return replace(solution, violations=violations)
        if table.discount == 1 and overdue(iteration):
            table.evaluate(iterate.policy)  # raises if the values fall because of an endless gain
    raise unfinished("Value iteration", tolerance, iterations)


def optimistic_policy_iteration(
    problem: Model | Table,
    *,
    sweeps: int = 20,
    tolerance: float | None = None,
    max_iterations: int = MAX_ITERATIONS,
) -> Solution:
    """Improve the policy, then evaluate it only roughly: J ← T_μ J, `sweeps` times.

    Args:
        problem: A model that lists its outcomes, or its table.
        sweeps: How many for each improvement.
        tolerance: The most by which a cost-to-go may miss the optimum. By default, 1e-10 of a
            typical stage cost.
        max_iterations: It raises `InputError` if these do not reach the tolerance.
    """
    sweeps = checks.integer("sweeps", sweeps, 1)
    iterations = numbered(max_iterations)
    refuse_average_cost(problem, "optimistic_policy_iteration")
    table, violations = safest(as_table(problem))
    tolerance = absolute(tolerance, table)
    iterate = _Iterate(table)
    secant = Secant(iterate.values, table.discount ** (sweeps + 1))
    # With a discount near 1 sweeps may crawl. Then J_μ is solved for, as long as that is quick.
    near_one = SLOW < table.discount ** (sweeps + 1) < 1
    mixes = True
    last_change = np.inf
    for iteration in iterations:
        change = iterate.minimise()
        if solution := iterate.finish(change, tolerance, iteration):
            return replace(solution, violations=violations)
        crawls = near_one and change > SLOW * last_change
        last_change = change
        if crawls and iterate.has_settled():
            return replace(iterate.conclude(tolerance, iteration), violations=violations)
        if crawls and mixes:
            mixes = iterate.solve()
            if mixes:
                last_change = 0.0  # so that it goes on solving
                continue
        if overdue(iteration):  # sweeps are too slow for this problem
            iterate.values = table.evaluate(iterate.policy)
        else:
            iterate.follow(sweeps)
            if iteration < PATIENCE:  # after that values only fall, which surely converges
                iterate.values = secant.extrapolate(iterate.values)
    raise unfinished("Optimistic policy iteration", tolerance, iterations)


def policy_iteration(
    problem: Model | Table, *, tolerance: float | None = None, max_iterations: int = MAX_ITERATIONS
) -> Solution:
    """Evaluate the policy exactly, improve it by one-step lookahead, and repeat.

    Args:
        problem: A model that lists its outcomes, or its table.
        tolerance: The most by which a cost-to-go may miss the optimum. By default, 1e-10 of a
            typical stage cost.
        max_iterations: It raises `InputError` if these do not reach the tolerance.
    """
    iterations = numbered(max_iterations)
    table = as_table(problem)
    if table.model.average_cost:
        return gain_policy_iteration(table, absolute(tolerance, table), iterations)
    table, violations = safest(table)
    tolerance = absolute(tolerance, table)
    solution = _improve(table, start_from_above(table)[1], tolerance, iterations)
    return replace(solution, violations=violations)


def evaluate_policy(problem: Model | Table, policy: Any) -> Solution:
    """J_μ and the Q-factors of any policy, exactly; with `average_cost`, its gain and h_μ.

    Args:
        problem: A model that lists its outcomes, or its table.
        policy: A name from `model.policies`, a function or an agent.
    """
    table = as_table(problem)
    controls = table.model.policy(policy).exact()(table.states)
    differs = table.controls[table.choices] != controls[table.owners]
    differs = differs.reshape(len(differs), -1).any(axis=1)
    rows = table.best_rows(differs.astype(float))
    if differs[rows].any():
        state = differs[rows].argmax()
        raise InputError(
            f"The policy's control {controls[state]} is not legal in state {table.states[state]}."
        )
    violations = (
        total_costs(table.chain(rows), table.violations[rows]) if len(table.violations) else None
    )
    if table.model.average_cost:
        return gain_of(table, rows, violations)
    return Solution(table, table.evaluate(rows), rows, violations=violations)


def safest(table: Table) -> tuple[Table, Floats | None]:
    """The table of the controls that violate the constraints least, and how much that is."""
    if not len(table.violations):
        return table, None
    of_violations = replace(table, costs=table.violations, violations=np.empty(0))
    least = policy_iteration(of_violations, tolerance=ROUNDING_ONLY).values
    return table.only(table.least_rows(of_violations.q_factors(least))), least


def _improve(table: Table, policy: Ints, tolerance: float, iterations: range) -> Solution:
    """Policy iteration from a given policy. J_μ - J* ≤ (the largest gain) × (the stages left)."""
    for iteration in iterations:
        check_time()
        values = table.evaluate(policy)
        q = table.q_factors(values)
        finite = np.isfinite(values)
        greedy = table.best_rows(q)
        gains = np.zeros(len(table))
        gains[finite] = q[policy[finite]] - q[greedy[finite]]
        stages = _stages(table, policy, values)
        better = gains > np.maximum(tolerance / stages, kernels.ROUNDING * abs(values))
        if not better.any():
            return Solution(table, values, policy, float(gains.max() * stages), iteration)
        policy = np.where(better, greedy, policy)
    raise unfinished("Policy iteration", tolerance, iterations)


class _Iterate:
    """Values that start above J*, and the policy that attains them."""

    def __init__(self, table: Table) -> None:
        self.table = table
        self.values, self.policy = start_from_above(table)
        costs, weights = kernels.solve_returns(table.owners, table.costs, *table.transitions)
        chain = table.transitions._replace(weights=weights)
        self._swept = replace(table, costs=costs, transitions=chain)
        # Sweeps alternate in direction, so that news travels far whichever way it has to go.
        # Each takes two halves in turn, so that a state's sum need not wait for its neighbour's.
        states = np.flatnonzero(np.isfinite(self.values)).astype(np.uint32)
        forwards = np.empty_like(states)
        half = (len(states) + 1) // 2
        forwards[::2] = states[:half]
        forwards[1::2] = states[half:]
        self._orders = [forwards[::-1].copy(), forwards]
        self._last_policy = self.policy.copy()

    def minimise(self) -> float:
        """J ← TJ, and μ ← the controls that attain it. Returns how far J moved."""
        table = self._swept
        order = self._turn()
        return kernels.sweep(
            table.firsts,
            table.costs,
            *table.transitions,
            order,
            self.values,
            self.policy,
            self.table.typical_cost,
        )

    def follow(self, sweeps: int) -> None:
        """J ← T_μ J, several times."""
        costs = self._swept.costs[self.policy]
        chain = self._swept.chain(self.policy)
        for _ in range(sweeps):
            kernels.follow(costs, *chain, self._turn(), self.values)
        if sweeps % 2:
            self._turn()  # so that `minimise` still alternates

    def finish(self, change: float, tolerance: float, iteration: int) -> Solution | None:
        """The solution, if the last change shows that it is near enough."""
        table = self.table
        discount = self.table.discount
        if discount < 1 and (bound := change * discount / (1 - discount)) <= tolerance:
            return Solution(table, self.values, self.policy, bound, iteration)
        # Without a discount a small change proves nothing, so policy iteration has the last word.
        return (
            self.conclude(tolerance, iteration) if discount == 1 and change <= tolerance else None
        )

    def conclude(self, tolerance: float, iteration: int) -> Solution:
        """Policy iteration from the present policy."""
        table = self.table
        last = _improve(table, self.policy, tolerance, range(1, MAX_ITERATIONS))
        return Solution(table, last.values, last.rows, last.error_bound, iteration)

    def solve(self) -> bool:
        """J ← J_μ, if the policy's chain mixes fast enough to solve for it quickly."""
        table = self.table
        states = np.flatnonzero(np.isfinite(self.values))
        return solve_by_krylov(
            table.chain(self.policy), table.costs[self.policy], self.values, states
        )

    def has_settled(self) -> bool:
        """Whether the policy is all but the same as at the last call."""
        switched = np.count_nonzero(self.policy != self._last_policy)
        self._last_policy = self.policy.copy()
        return bool(switched <= len(self.policy) // 1000)

    def _turn(self) -> Ints:
        check_time()
        self._orders.reverse()
        return self._orders[1]


def _stages(table: Table, policy: Ints, values: Floats) -> float:
    """The most stages that are left on average, discounted, and counted while they matter."""
    if table.discount < 1:
        return 1 / (1 - table.discount)
    matters = np.isfinite(values) & (values != 0)
    return 1 + total_costs(table.chain(policy), matters.astype(float)).max()

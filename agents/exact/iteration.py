"""The infinite-horizon methods: discounted, or undiscounted with a terminal state.

Each returns values within `tolerance` of J*, or raises. None stops quietly at its cap.
"""

from dataclasses import replace

import numpy as np

from ...core import checks
from ...core.deliberation import check_time
from ...core.errors import InputError
from ...core.model import Model
from ...core.numerics.markov_chain import total_costs
from ...core.types import Floats, Ints, Policy
from . import kernels
from .proper import start_from_above
from .secant import Secant
from .solution import Solution
from .table import Table
from .tabulation import as_table

TOLERANCE = 1e-8
MAX_ITERATIONS = 100_000
PATIENCE = 128


def value_iteration(
    problem: Model | Table, *, tolerance: float = TOLERANCE, max_iterations: int = MAX_ITERATIONS
) -> Solution:
    """J ← TJ, in the Gauss-Seidel form: each state sees the newest values of the others."""
    iterations = _checked(tolerance, max_iterations)
    table = as_table(problem)
    iterate = _Iterate(table)
    for iteration in iterations:
        change = iterate.minimise()
        if solution := iterate.finish(change, tolerance, iteration):
            return solution
        if table.discount == 1 and _overdue(iteration):
            table.evaluate(iterate.policy)  # raises if the values fall because of an endless gain
    raise _unfinished("Value iteration", tolerance, iterations)


def optimistic_policy_iteration(
    problem: Model | Table,
    *,
    sweeps: int = 20,
    tolerance: float = TOLERANCE,
    max_iterations: int = MAX_ITERATIONS,
) -> Solution:
    """Improve the policy, then evaluate it only roughly: J ← T_μ J, `sweeps` times."""
    sweeps = checks.integer("sweeps", sweeps, 1)
    iterations = _checked(tolerance, max_iterations)
    table = as_table(problem)
    iterate = _Iterate(table)
    secant = Secant(iterate.values, table.discount ** (sweeps + 1))
    for iteration in iterations:
        change = iterate.minimise()
        if solution := iterate.finish(change, tolerance, iteration):
            return solution
        if _overdue(iteration):  # sweeps are too slow for this problem
            iterate.values = table.evaluate(iterate.policy)
        else:
            iterate.follow(sweeps)
            if iteration < PATIENCE:  # after that values only fall, which surely converges
                iterate.values = secant.extrapolate(iterate.values)
    raise _unfinished("Optimistic policy iteration", tolerance, iterations)


def policy_iteration(
    problem: Model | Table, *, tolerance: float = TOLERANCE, max_iterations: int = MAX_ITERATIONS
) -> Solution:
    """Evaluate the policy exactly, improve it by one-step lookahead, and repeat."""
    iterations = _checked(tolerance, max_iterations)
    table = as_table(problem)
    return _improve(table, start_from_above(table)[1], tolerance, iterations)


def evaluate_policy(problem: Model | Table, policy: str | Policy) -> Solution:
    """J_μ and the Q-factors of any policy, exactly."""
    table = as_table(problem)
    controls = np.asarray(table.model.policy(policy)(table.states))
    if controls.shape != (len(table), *table.controls.shape[1:]):
        raise InputError(f"The policy must give one control for each state, not {controls.shape}.")
    differs = table.controls[table.choices] != controls[table.owners]
    differs = differs.reshape(len(differs), -1).any(axis=1)
    rows = table.best_rows(differs.astype(float))
    if differs[rows].any():
        state = differs[rows].argmax()
        raise InputError(
            f"The policy's control {controls[state]} is not legal in state {table.states[state]}."
        )
    return Solution(table, table.evaluate(rows), rows)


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
    raise _unfinished("Policy iteration", tolerance, iterations)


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

    def minimise(self) -> float:
        """J ← TJ, and μ ← the controls that attain it. Returns how far J moved."""
        table = self._swept
        order = self._turn()
        return kernels.sweep(
            table.firsts, table.costs, *table.transitions, order, self.values, self.policy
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
        if discount < 1:
            bound = change * discount / (1 - discount)
            done = bound <= tolerance
            return Solution(table, self.values, self.policy, bound, iteration) if done else None
        if change > tolerance:
            return None
        # Without a discount a small change proves nothing, so policy iteration has the last word.
        last = _improve(table, self.policy, tolerance, range(1, MAX_ITERATIONS))
        return Solution(table, last.values, last.rows, last.error_bound, iteration)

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


def _checked(tolerance: float, max_iterations: int) -> range:
    """Check the options that all methods share, and number the iterations."""
    checks.number("tolerance", tolerance, 1e-14)
    return range(1, checks.integer("max_iterations", max_iterations, 1) + 1)


def _unfinished(method: str, tolerance: float, iterations: range) -> InputError:
    return InputError(
        f"{method} did not come within {tolerance:g} of the optimum in {len(iterations):,} "
        "iterations. Raise max_iterations or tolerance, or use another method."
    )


def _overdue(iteration: int) -> bool:
    """True at 128, 256, 512 and so on."""
    return iteration >= PATIENCE and iteration.bit_count() == 1

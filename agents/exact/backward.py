"""The DP algorithm: solve the tail subproblems, shortest first."""

import numpy as np

from ...core import checks
from ...core.errors import InputError, TooLargeError
from ...core.model import Model
from ...core.types import Value
from . import kernels
from .iteration import safest
from .solution import Solution
from .table import Table
from .tabulation import as_table, refuse_average_cost

MAX_HORIZON = 1_000_000
MAX_STORED_VALUES = 100_000_000


def backward_dp(problem: Model | Table) -> Solution:
    """J*(x) = min over u of E[g + α J*(x')], once for each state, where no state can recur.

    Args:
        problem: A model that lists its outcomes, or its table.
    """
    refuse_average_cost(problem, "backward_dp")
    table, violations = safest(as_table(problem))
    if table.backward_order is None:
        raise InputError(
            "Backward DP needs a problem in which no state can recur, as when the state holds the "
            "time. Use value or policy iteration, or finite_horizon_dp."
        )
    values = np.full(len(table), np.inf)
    policy = table.firsts[:-1].copy()
    kernels.sweep(
        table.firsts,
        table.costs,
        *table.transitions,
        table.backward_order,
        values,
        policy,
        table.typical_cost,
    )
    return Solution(table, values, policy, violations=violations)


def finite_horizon_dp(
    problem: Model | Table, horizon: int, terminal: str | Value | None = None
) -> list[Solution]:
    """J_k(x) = min over u of E[g + α J_{k+1}(x')], from J_N = `terminal`. Item k is stage k's.

    Args:
        problem: A model that lists its outcomes, or its table.
        horizon: N, the number of stages.
        terminal: A name from `model.values`, or a function; by default 0.
    """
    horizon = checks.integer("horizon", horizon, 1, MAX_HORIZON)
    table = as_table(problem)
    if horizon * len(table) > MAX_STORED_VALUES:
        raise TooLargeError(
            f"{horizon:,} stages of {len(table):,} states pass the limit of "
            f"{MAX_STORED_VALUES:,} values. Use a shorter horizon, or value iteration."
        )
    later = np.zeros(len(table))
    if terminal is not None:
        later = np.array(table.model.value(terminal)(table.states), float)
    if later.shape != (len(table),) or not (later > -np.inf).all():
        raise InputError("terminal must give one number for each state, and no NaN.")
    stages = []
    violations = np.zeros(len(table)) if len(table.violations) else None
    allowed = table
    for _ in range(horizon):
        if violations is not None:
            q = kernels.q_factors(table.violations, *table.transitions, violations)
            allowed = table.only(table.least_rows(q))
            violations = q[table.best_rows(q)]
        q = allowed.q_factors(later)
        policy = table.best_rows(q)
        stages.append(
            Solution(allowed, q[policy], policy, next_values=later, violations=violations)
        )
        later = stages[-1].values
    return stages[::-1]

"""Exact dynamic programming, on any finite model that is small enough."""

from .agent import Optimal
from .approximation import Aggregation, ProblemApproximation
from .average_cost import relative_value_iteration
from .backward import backward_dp, finite_horizon_dp
from .iteration import (
    evaluate_policy,
    optimistic_policy_iteration,
    policy_iteration,
    value_iteration,
)
from .solution import Solution
from .table import Table
from .tabulation import tabulate

__all__ = [
    "Aggregation",
    "Optimal",
    "ProblemApproximation",
    "Solution",
    "Table",
    "backward_dp",
    "evaluate_policy",
    "finite_horizon_dp",
    "optimistic_policy_iteration",
    "policy_iteration",
    "relative_value_iteration",
    "tabulate",
    "value_iteration",
]

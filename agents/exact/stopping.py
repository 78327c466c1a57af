"""When the iterative solvers stop."""

from ...core import checks
from ...core.errors import InputError
from .table import Table

TOLERANCE = 1e-10  # of a typical stage cost
MAX_ITERATIONS = 100_000
PATIENCE = 128
ROUNDING_ONLY = 1e-300


def numbered(max_iterations: int) -> range:
    return range(1, checks.integer("max_iterations", max_iterations, 1) + 1)


def absolute(tolerance: float | None, table: Table) -> float:
    if tolerance is None:
        return TOLERANCE * table.typical_cost
    return checks.number("tolerance", tolerance, ROUNDING_ONLY)


def unfinished(method: str, tolerance: float, iterations: range) -> InputError:
    return InputError(
        f"{method} did not come within {tolerance:g} of the optimum in {len(iterations):,} "
        "iterations. Raise max_iterations or tolerance, or use another method."
    )


def overdue(iteration: int) -> bool:
    """True at 128, 256, 512 and so on."""
    return iteration >= PATIENCE and iteration.bit_count() == 1

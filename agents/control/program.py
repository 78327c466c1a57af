"""MPC's quadratic program: the least |v|² that brings the outputs within their bounds."""

from typing import Any

import daqp
import numpy as np

from ...core.numerics.jit import kernel
from ...core.types import Floats, Ints

INSIDE, OUTSIDE, NOT_FINITE = range(3)
TOLERANCE = 1e-7  # of a bound, relative to 1 + its size
SETTINGS = {"primal_tol": 1e-9, "iter_limit": 20_000}


class Program:
    """Finds outputs = offset + by_state @ x + by_variable @ v, starting from the last active set.

    `offset`, `low` and `high` may be changed in place between calls. A DAQP workspace cannot be
    copied, so a copy of this object makes its own.
    """

    def __init__(self, by_state: Floats, by_variable: Floats, low: Floats, high: Floats) -> None:
        self.low = low
        self.high = high
        self.offset = np.zeros(len(low))
        self.outputs = np.empty(len(low))
        self._by_state = by_state.T.copy()
        self._by_variable = by_variable.T.copy()
        lengths = np.linalg.norm(by_variable, axis=1)
        # A bound that no control can affect is only checked.
        self.rows = np.flatnonzero((np.isfinite(low) | np.isfinite(high)) & (lengths > 1e-12))
        self._upper = np.ones(len(self.rows))
        self._lower = -np.ones(len(self.rows))
        self._workspace: Any = None

    def __getstate__(self) -> dict[str, Any]:
        return self.__dict__ | {"_workspace": None}

    def forget(self) -> None:
        """Drop the warm start, so that what follows does not depend on what came before."""
        self._workspace = None

    def unconstrained(self, x: Floats) -> int:
        """Set the outputs for v = 0, and say how they lie."""
        return _predict(
            self._by_state, x, self.offset, self.low, self.high, self.rows,
            self.outputs, self._lower, self._upper,
        )  # fmt: skip

    def constrain(self) -> bool:
        """Move the outputs within their bounds. Only a solution that does so counts as success."""
        if not len(self.rows):
            return False
        if self._workspace is None:
            self._workspace, status = _set_up(self._matrix(), self._upper, self._lower)
        else:
            status = self._workspace.update(None, None, None, self._upper, self._lower)
        if status >= 0:
            v, _, status, _ = self._workspace.solve()
            if status > 0 and _correct(self._by_variable, v, self.low, self.high, self.outputs):
                return True
        self.forget()
        return False

    def relax(self, give: Floats) -> bool:
        """After `unconstrained`: let each output pass its bounds, at a price of (excess / give)².

        An output whose `give` is 0 keeps its bounds.
        """
        if not len(self.rows):
            return True
        slacks = np.diag(give[self.rows])[:, give[self.rows] > 0]
        size = max(1.0, self._lower.max(), -self._upper.min())  # the program scales with its bounds
        matrix = np.hstack([self._matrix(), slacks])
        workspace, status = _set_up(matrix, self._upper / size, self._lower / size)
        if status < 0:
            return False
        v, _, status, _ = workspace.solve()
        low = np.where(give > 0, -np.inf, self.low)
        high = np.where(give > 0, np.inf, self.high)
        return status > 0 and _correct(self._by_variable, size * v, low, high, self.outputs)

    def is_inside(self) -> bool:
        return _is_inside(self.outputs, self.low, self.high)

    def _matrix(self) -> Floats:
        return self._by_variable.T[self.rows]


def _set_up(matrix: Floats, upper: Floats, lower: Floats) -> tuple[Any, int]:
    workspace = daqp.Model()
    size = matrix.shape[1]
    matrix = np.ascontiguousarray(matrix)
    status, _ = workspace.setup(np.eye(size), np.zeros(size), matrix, upper, lower)
    if status >= 0:
        workspace.settings = SETTINGS
    return workspace, status


@kernel
def _is_inside(outputs: Floats, low: Floats, high: Floats) -> bool:
    inside = True
    for i in range(len(outputs)):
        inside &= low[i] - TOLERANCE * (1 + abs(low[i])) <= outputs[i]
        inside &= outputs[i] <= high[i] + TOLERANCE * (1 + abs(high[i]))
    return inside


@kernel
def _correct(columns: Floats, v: Floats, low: Floats, high: Floats, outputs: Floats) -> bool:
    for j in range(len(columns)):
        column = columns[j]
        amount = v[j]
        for i in range(len(outputs)):
            outputs[i] += amount * column[i]
    return _is_inside(outputs, low, high)


@kernel
def _predict(
    columns: Floats,
    x: Floats,
    offset: Floats,
    low: Floats,
    high: Floats,
    rows: Ints,
    outputs: Floats,
    lower: Floats,
    upper: Floats,
) -> int:
    for value in x:
        if not np.isfinite(value):
            return NOT_FINITE
    for i in range(len(outputs)):
        outputs[i] = offset[i]
    inside = _correct(columns, x, low, high, outputs)
    for k, i in enumerate(rows):
        lower[k] = low[i] - outputs[i]
        upper[k] = high[i] - outputs[i]
        inside &= lower[k] <= 0 <= upper[k]
    return INSIDE if inside else OUTSIDE

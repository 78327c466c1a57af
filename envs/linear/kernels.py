"""One stage of a linear system with a quadratic cost."""

import numpy as np

from ...core.jit import inlined, kernel
from ...core.spaces import WIDE_STATE
from ...core.types import Controls, Disturbances, Floats, Mask, States


@inlined
def _dot(matrix: Floats, row: int, vector: Floats) -> float:
    total = 0.0
    for i in range(matrix.shape[1]):
        total += matrix[row, i] * vector[i]
    return total


@inlined
def _form(matrix: Floats, vector: Floats) -> float:
    total = 0.0
    for row in range(len(matrix)):
        total += vector[row] * _dot(matrix, row, vector)
    return total


@inlined
def _saturate(value: float) -> float:
    """A diverging state stops at the edge of the observation space."""
    return min(max(value, -WIDE_STATE), WIDE_STATE)


@kernel
def step(
    states: States,
    controls: Controls,
    w: Disturbances,
    A: Floats,
    B: Floats,
    C: Floats,
    Q: Floats,
    R: Floats,
    Q_terminal: Floats,
    target: Floats,
    control_min: Floats,
    control_max: Floats,
    discount: float,
) -> tuple[States, Floats, Mask]:
    (n, m), count = B.shape, len(states)
    after, costs, done = np.empty(states.shape), np.empty(count), np.empty(count, np.bool_)
    x, error, u = np.empty(n), np.empty(n), np.empty(m)
    for k in range(count):
        for j in range(m):
            u[j] = min(max(controls[k, j], control_min[j]), control_max[j])
        for i in range(n):
            x[i], error[i] = states[k, i], states[k, i] - target[i]
        costs[k] = _form(Q, error) + _form(R, u)
        for i in range(n):
            after[k, i] = _saturate(_dot(A, i, x) + _dot(B, i, u) + w[k, i])
        for i in range(n):
            x[i], error[i] = after[k, i], after[k, i] - target[i]
        after[k, n], done[k] = max(states[k, n] - 1, 0), states[k, n] <= 1
        if done[k]:
            costs[k] += discount * _form(Q_terminal, error)
        for i in range(len(C)):
            after[k, n + 1 + i] = _saturate(_dot(C, i, x) + w[k, n + i])
        for j in range(m if len(C) else 0):
            after[k, n + 1 + len(C) + j] = u[j]
    return after, costs, done


@kernel
def violation(states: States, low: Floats, high: Floats) -> Floats:
    total = np.zeros(len(states))
    for k in range(len(states)):
        for i in range(len(low)):
            total[k] += max(low[i] - states[k, i], states[k, i] - high[i], 0.0)
    return total

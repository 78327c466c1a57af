"""One stage of a linear system with a quadratic cost.

The problem comes as one flat array, `rules`, since each further argument makes a call slower.
"""

import numpy as np

from ...core.numerics.jit import inlined, kernel
from ...core.types import Controls, Disturbances, Floats, Mask, States

WIDE_STATE = 1e12  # stands for no bound

FARTHEST = 37.0  # standard deviations, in place of the infinity that a uniform 0 stands for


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


def pack(*parts: Floats, sizes: tuple[int, int, int], discount: float) -> Floats:
    """`parts` are in the order of `_cut`'s calls. `sizes` are of x, u and the measurement."""
    return np.concatenate([[*sizes, discount], *(part.ravel() for part in parts)])


@inlined
def _cut(rest: Floats, rows: int, columns: int) -> tuple[Floats, Floats]:
    return rest[: rows * columns].reshape(rows, columns), rest[rows * columns :]


@kernel
def step(
    states: States, controls: Controls, w: Disturbances, rules: Floats
) -> tuple[States, Floats, Mask]:
    n = int(rules[0])
    m = int(rules[1])
    measured = int(rules[2])
    discount = rules[3]
    count = len(w)
    A, rest = _cut(rules[4:], n, n)
    B, rest = _cut(rest, n, m)
    C, rest = _cut(rest, measured, n)
    Q, rest = _cut(rest, n, n)
    R, rest = _cut(rest, m, m)
    Q_terminal, rest = _cut(rest, n, n)
    target = rest[:n]
    control_min = rest[n : n + m]
    control_max = rest[n + m :]
    after = np.empty(states.shape)
    costs = np.empty(count)
    done = np.empty(count, np.bool_)
    x = np.empty(n)
    error = np.empty(n)
    u = np.empty(m)
    for k in range(count):
        for j in range(m):
            u[j] = min(max(controls[k, j], control_min[j]), control_max[j])
        for i in range(n):
            x[i] = states[k, i]
            error[i] = states[k, i] - target[i]
        costs[k] = _form(Q, error) + _form(R, u)
        for i in range(n):
            after[k, i] = _saturate(_dot(A, i, x) + _dot(B, i, u) + w[k, i])
        for i in range(n):
            x[i] = after[k, i]
            error[i] = after[k, i] - target[i]
        after[k, n] = max(states[k, n] - 1, 0)
        done[k] = states[k, n] <= 1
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


@kernel
def disturb(normals: Floats, root: Floats) -> Disturbances:
    """w from standard normal numbers, and the square root of its covariance."""
    w = np.zeros((len(normals), len(root)))
    for k in range(len(normals)):
        for i in range(normals.shape[1]):
            normal = max(normals[k, i], -FARTHEST)
            for j in range(len(root)):
                w[k, j] += normal * root[i, j]
    return w


@kernel
def advance(
    states: States,
    control: Floats,
    normals: Floats,
    root: Floats,
    rules: Floats,
    limits: Floats,
    horizon: int,
) -> tuple[States, float, bool, Floats, float]:
    """One step of one real episode whose state is seen, with its observation and violation."""
    after, costs, done = step(
        states, control.reshape(1, -1), disturb(normals.reshape(1, -1), root), rules
    )
    observation = after[0].copy()
    observation[-1] /= horizon
    return after, costs[0], done[0], observation, violation(after, limits[0], limits[1])[0]

"""What a linear-quadratic model tells the planners that exploit its structure."""

from dataclasses import dataclass
from functools import cached_property
from typing import Protocol, runtime_checkable

import numpy as np

from ..errors import InputError
from ..io import matrices
from ..model import Model
from ..numerics.jit import kernel
from ..numerics.riccati import Riccati
from ..policy import Policy
from ..types import Controls, Floats, States


@dataclass(frozen=True, eq=False)
class LinearProblem:
    """x' = Ax + Bu + w, with the stage cost (x - target)'Q(x - target) + u'Ru, within bounds.

    The rows of such a model's states begin with x, and then the number of stages left.
    """

    riccati: Riccati
    Q_terminal: Floats
    target: Floats
    noise_cov: Floats
    horizon: int
    state_min: Floats
    state_max: Floats
    control_min: Floats
    control_max: Floats

    @cached_property
    def affine(self) -> Riccati:
        """The same problem on z = (x, 1), which turns the target into a part of Q."""
        plain = self.riccati
        A = np.pad(plain.A, (0, 1))
        A[-1, -1] = 1
        B = np.pad(plain.B, ((0, 1), (0, 0)))
        return Riccati(A, B, about(plain.Q, self.target), plain.R, plain.discount)

    def back_up(self, L: Floats, K: Floats) -> Floats:
        """On z: the expected cost of one stage of L, noise included, and then K."""
        earlier = self.affine.follow(L, K)
        earlier[-1, -1] += self.riccati.discount * np.sum(K[:-1, :-1] * self.noise_cov)
        return earlier

    def keeps_bounds(self, x: Floats, gains: Floats) -> bool:
        """Whether u = gains[k] @ (x, 1) at each stage k reaches no bound, noise aside."""
        low, high = self._limits
        if np.isinf(low).all() and np.isinf(high).all():
            return True
        return _keeps_bounds(self.riccati.A, self.riccati.B, x, gains, low, high)

    def steady_state(self, target: Floats) -> Floats:
        """(x, u) with x = Ax + Bu, within the bounds, and as near the target as Q measures."""
        import daqp

        basis, weighted, fit = self._equilibria
        steady = basis @ (fit @ target)
        low, high = self._limits
        if (low <= steady).all() and (steady <= high).all():
            return steady
        curvature = weighted @ basis[: len(target)]
        curvature += 1e-10 * (np.trace(curvature) or 1) * np.eye(len(curvature))
        weights, _, status, _ = daqp.solve(
            curvature, -weighted @ target, basis, high.copy(), low.copy(), primal_tol=1e-10
        )
        if status <= 0:
            raise InputError("No steady state lies within the bounds on the states and controls.")
        return np.clip(basis @ weights, low, high)

    def holding_controls(self, targets: Floats) -> Floats:
        """For each row, the control of the nearest steady state, whatever the bounds."""
        basis, _, fit = self._equilibria
        return targets @ (basis[len(self.target) :] @ fit).T

    @cached_property
    def _limits(self) -> tuple[Floats, Floats]:
        return np.r_[self.state_min, self.control_min], np.r_[self.state_max, self.control_max]

    @cached_property
    def _equilibria(self) -> tuple[Floats, Floats, Floats]:
        """A basis N of the steady (x, u); N'W for its x; the map from a target to the best mix."""
        from scipy.linalg import null_space

        A = self.riccati.A
        B = self.riccati.B
        Q = self.riccati.Q
        basis = np.ascontiguousarray(null_space(np.hstack([A - np.eye(len(A)), B])))
        states = np.where(abs(basis[: len(A)]) < 1e-13, 0, basis[: len(A)])
        weight = Q + 1e-12 * (np.trace(Q) or 1) * np.eye(len(A))  # settles what Q leaves free
        scale = matrices.root(weight)
        return basis, states.T @ weight, np.linalg.pinv(scale @ states, 1e-12) @ scale


def about(K: Floats, centre: Floats) -> Floats:
    """(x - centre)'K(x - centre), as a quadratic form in z = (x, 1)."""
    shift = np.column_stack([np.eye(len(K)), -centre])
    return shift.T @ K @ shift


@runtime_checkable
class IsLinear(Protocol):
    @property
    def linear(self) -> LinearProblem: ...


def linear_problem(model: Model, agent: str) -> LinearProblem:
    linear: IsLinear | None = model.as_a(IsLinear)
    if linear is None:
        raise InputError(f"{agent} needs a linear-quadratic problem, such as LinearQuadratic.")
    return linear.linear


class LinearPolicy(Policy):
    """u = gain @ (x, 1), clipped to the bounds."""

    def __init__(self, problem: LinearProblem, gain: Floats) -> None:
        self.problem = problem
        self._gain = gain

    @property
    def gain(self) -> Floats:
        return self._gain

    def controls(self, states: States, noise: Floats) -> Controls:
        problem = self.problem
        gain = self.gain
        controls = states[:, : len(problem.target)] @ gain[:, :-1].T + gain[:, -1]
        return np.minimum(np.maximum(controls, problem.control_min), problem.control_max)


class QuadraticValue:
    """J(x) = z' form z, with z = (x, 1)."""

    def __init__(self, form: Floats) -> None:
        self._form = form

    @property
    def form(self) -> Floats:
        return self._form

    def __call__(self, states: States) -> Floats:
        z = states[:, : len(self.form)].copy()
        z[:, -1] = 1
        return np.einsum("ki,ki->k", z @ self.form, z)


@kernel
def _keeps_bounds(
    A: Floats, B: Floats, x: Floats, gains: Floats, low: Floats, high: Floats
) -> bool:
    n, m = B.shape
    now = np.zeros(n + m)
    after = np.zeros(n + m)
    now[:n] = x
    for gain in gains:
        for j in range(m):
            now[n + j] = gain[j, n]
            for i in range(n):
                now[n + j] += gain[j, i] * now[i]
        for row in range(n):
            after[row] = 0
            for i in range(n + m):
                after[row] += (A[row, i] if i < n else B[row, i - n]) * now[i]
        now[:n] = after[:n]
        for i in range(n + m):
            if not low[i] <= now[i] <= high[i]:
                return False
    return True

"""The Riccati equation: Bellman's equation for x' = Ax + Bu with the stage cost x'Qx + u'Ru.

A cost-to-go is x'Kx, and a policy is u = Lx.
"""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from .. import checks
from ..errors import InputError
from ..io import matrices
from ..types import Floats


@dataclass(frozen=True, eq=False)
class Riccati:
    A: Floats
    B: Floats
    Q: Floats
    R: Floats
    discount: float = 1.0

    @classmethod
    def of(cls, A: Any, B: Any, Q: Any, R: Any, discount: float = 1.0) -> Self:
        """From numbers, lists or arrays, checked. None for Q or R is the identity."""
        A = matrices.square("A", A)
        B = matrices.matrix("B", B, rows=len(A))
        n, m = B.shape
        Q = matrices.symmetric("Q", np.eye(n) if Q is None else Q, n)
        R = matrices.symmetric("R", np.eye(m) if R is None else R, m, definite=True)
        return cls(A, B, Q, R, checks.number("discount", discount, 1e-6, 1))

    def curvature(self, K: Floats) -> Floats:
        """R + αB'KB: the Q-factor exceeds its minimum by this quadratic form in u - Lx."""
        return self.R + self.discount * self.B.T @ K @ self.B

    def gain(self, K: Floats) -> Floats:
        """L = -α(R + αB'KB)⁻¹B'KA: one-step lookahead onto K."""
        return -self.discount * np.linalg.solve(self.curvature(K), self.B.T @ K @ self.A)

    def follow(self, L: Floats, K: Floats) -> Floats:
        """Q + L'RL + α(A + BL)'K(A + BL): one stage of L, and then K."""
        loop = self.A + self.B @ L
        K = self.Q + L.T @ self.R @ L + self.discount * loop.T @ K @ loop
        return (K + K.T) / 2

    def step(self, K: Floats) -> Floats:
        """F(K): one optimal stage, and then K."""
        return self.follow(self.gain(K), K)

    def is_stable(self, L: Floats) -> bool:
        """Whether the state decays, or with a discount, grows more slowly than that shrinks."""
        return bool(self.discount * abs(np.linalg.eigvals(self.A + self.B @ L)).max() ** 2 < 1)

    def cost(self, L: Floats) -> Floats:
        """The K of following L for ever; infinite if L is not stable."""
        from scipy.linalg import solve_discrete_lyapunov

        if not self.is_stable(L):
            return np.full(self.A.shape, np.inf)
        loop = np.sqrt(self.discount) * (self.A + self.B @ L)
        return solve_discrete_lyapunov(loop.T, self.Q + L.T @ self.R @ L)

    def solve(self) -> Floats:
        """The K* = F(K*) whose gain is stable."""
        from scipy.linalg import solve_discrete_are

        A = np.sqrt(self.discount) * self.A
        B = np.sqrt(self.discount) * self.B
        if (mode := _unreachable_mode(A, B)) is not None:
            raise InputError(
                f"(A, B) is not stabilisable: no control reaches a mode of A with |eigenvalue| "
                f"{mode / np.sqrt(self.discount):.4g}."
            )
        try:
            with np.errstate(invalid="ignore"):  # its balancing, at the ends of float's range
                K = solve_discrete_are(A, B, self.Q, self.R)
            if self.is_stable(self.gain(K)):
                return K
        except ValueError:  # LinAlgError is one
            pass
        raise InputError(
            "The Riccati equation has no stabilising solution: Q must charge for every mode of A "
            "whose |eigenvalue| is 1, and (A, B) must be clearly stabilisable."
        )


def _unreachable_mode(A: Floats, B: Floats) -> float | None:
    """Hautus's test: the size of an eigenvalue λ with |λ| >= 1 at which [A - λI, B] loses rank."""
    lengths = np.linalg.norm(B, axis=0)
    directions = B / np.where(lengths > 0, lengths, 1)
    for mode in np.unique(np.linalg.eigvals(A)):
        if abs(mode) >= 1 - 1e-9:
            pencil = np.hstack([A - mode * np.eye(len(A)), directions])
            if np.linalg.matrix_rank(pencil, rtol=1e-11) < len(A):
                return float(abs(mode))
    return None

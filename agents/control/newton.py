"""The course's Newton view of approximation in value space, on the Riccati equation.

A cost-to-go is x'Kx and a policy is u = Lx. Every function takes numbers or matrices, and returns
numbers for a problem in one dimension.
"""

from typing import Any, NamedTuple

import numpy as np

from ...core import checks
from ...core.errors import InputError
from ...core.io import matrices
from ...core.numerics.riccati import Riccati
from ...core.types import Floats

__all__ = [
    "GainAndCost",
    "is_stable",
    "lookahead",
    "optimum",
    "policy_cost",
    "policy_iteration",
    "problem",
    "riccati_operator",
    "rollout",
    "stability_threshold",
    "value_iteration",
]

MAX_STEPS = 1_000_000


class GainAndCost(NamedTuple):
    gain: Any
    """L."""
    cost: Any
    """The K of following L for ever; infinite if L is not stable."""


def problem(A: Any, B: Any, Q: Any = None, R: Any = None, discount: float = 1.0) -> Riccati:
    """x' = Ax + Bu, with the stage cost x'Qx + u'Ru."""
    return Riccati.of(A, B, Q, R, discount)


def riccati_operator(p: Riccati, K: Any) -> Any:
    """F(K) = a²rK / (r + b²K) + q. In one dimension, K may be a list, as for a plot."""
    if len(p.A) == 1 and np.ndim(K) == 1:
        return np.array([riccati_operator(p, each) for each in K])
    return _plain(p.step(_cost(p, K)))


def optimum(p: Riccati) -> GainAndCost:
    """K* = F(K*), and its gain."""
    K = p.solve()
    return GainAndCost(_plain(p.gain(K)), _plain(K))


def policy_cost(p: Riccati, L: Any) -> Any:
    """(q + rL²) / (1 - (a + bL)²), or infinity if L is not stable."""
    return _plain(p.cost(_gain(p, L)))


def value_iteration(p: Riccati, K: Any, steps: int) -> list[Any]:
    """K, F(K), F(F(K)), ...: `steps + 1` iterates."""
    iterates = [_cost(p, K)]
    for _ in range(checks.integer("steps", steps, 0, MAX_STEPS)):
        iterates.append(p.step(iterates[-1]))
    return [_plain(each) for each in iterates]


def lookahead(p: Riccati, K: Any, steps: int = 1) -> GainAndCost:
    """Lookahead onto K. Its cost is Newton's step after `steps - 1` value iterations."""
    K = value_iteration(p, K, checks.integer("steps", steps, 1) - 1)[-1]
    L = p.gain(np.atleast_2d(K))
    return GainAndCost(_plain(L), _plain(p.cost(L)))


def rollout(
    p: Riccati, L: Any, steps: int = 1, horizon: int | None = None, terminal: Any = None
) -> GainAndCost:
    """Lookahead onto the cost of the base policy L, or of `horizon` stages of it and `terminal`."""
    L = _gain(p, L)
    if horizon is None:
        if not p.is_stable(L):
            raise InputError("The base gain L is not stable, so its cost is infinite.")
        return lookahead(p, p.cost(L), steps)
    K = np.zeros_like(p.Q) if terminal is None else _cost(p, terminal)
    for _ in range(checks.integer("horizon", horizon, 0, MAX_STEPS)):
        K = p.follow(L, K)
    return lookahead(p, K, steps)


def policy_iteration(p: Riccati, L: Any, steps: int) -> list[GainAndCost]:
    """Rollout over rollout, from a stable L: Newton's method. `steps + 1` iterates."""
    iterates = [GainAndCost(_plain(_gain(p, L)), policy_cost(p, L))]
    for _ in range(checks.integer("steps", steps, 0, MAX_STEPS)):
        iterates.append(rollout(p, iterates[-1].gain))
    return iterates


def is_stable(p: Riccati, K: Any, steps: int = 1) -> bool:
    """Whether K lies in the region of stability: lookahead onto it gives a stable policy."""
    return p.is_stable(np.atleast_2d(lookahead(p, K, steps).gain))


def stability_threshold(p: Riccati, steps: int = 1) -> float:
    """In one dimension, the region of stability is every K >= 0 above this.

    For one step that is r(|a| - 1) / b². Each further step moves it back by the inverse of F.
    It is minus infinity once the region holds every K >= 0.
    """
    if p.B.shape != (1, 1):
        raise InputError("The region of stability has a threshold only in one dimension.")
    scale = np.sqrt(p.discount)
    a = scale * p.A.item()
    b = scale * p.B.item()
    q = p.Q.item()
    r = p.R.item()
    if abs(a) < 1 or b == 0:
        return -np.inf if abs(a) < 1 else np.inf
    K = r * (abs(a) - 1) / b**2
    for _ in range(checks.integer("steps", steps, 1, MAX_STEPS) - 1):
        if q > K:  # F(0) = q is past the threshold already
            return -np.inf
        K = r * (K - q) / (a**2 * r - b**2 * (K - q))
    return float(K)


def _cost(p: Riccati, K: Any) -> Floats:
    return matrices.symmetric("K", K, len(p.A))


def _gain(p: Riccati, L: Any) -> Floats:
    return matrices.matrix("L", L, *p.B.T.shape)


def _plain(array: Floats) -> Any:
    return array.item() if array.size == 1 else array

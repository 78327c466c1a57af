"""MPC's plan as a linear function of the state and of the decision variables.

Writing the controls themselves as the variables puts powers of A into the problem, which an
unstable system turns into nonsense. So each control is the Riccati gain's plus a correction,
u = Lx + c, and the corrections are scaled to v such that the cost is a constant plus |v|².
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ...core.errors import TooLargeError
from ...core.problems.linear import LinearProblem
from ...core.types import Floats

MAX_ENTRIES = 20_000_000


class Ending(NamedTuple):
    """What follows the lookahead."""

    cost: Floats
    """The matrix of the last state's cost."""
    tail: tuple[Floats, ...] = ()
    """The gains of further stages, which are planned and constrained but not chosen."""
    at_rest: bool = False
    """Whether the last state must be the steady state."""
    facets: tuple[Floats, Floats] | None = None
    """Normals and offsets of a set in which the last state must lie."""


@dataclass(frozen=True, eq=False)
class Condensed:
    """The outputs are (x, u) for each stage, the last x, and the ending's rows.

    As offsets from a steady state, they equal `by_state @ x + by_variable @ v`.
    """

    stages: int
    by_state: Floats
    by_variable: Floats
    pull: Floats
    """With no constraint, following the offsets `wanted` takes v = pull @ wanted."""
    ending_rows: Floats
    """The ending constrains `ending_rows @ x` for the last x."""
    stiffness: float
    """The largest cost of a unit offset of the state."""


def condense(problem: LinearProblem, lookahead: int, ending: Ending) -> Condensed:
    riccati = problem.riccati
    n, m = riccati.B.shape
    stages = lookahead + len(ending.tail)
    rows = np.eye(n) if ending.at_rest else ending.facets[0] if ending.facets else np.empty((0, n))
    if (stages * (n + m) + n + len(rows)) * (n + lookahead * m) > MAX_ENTRIES:
        raise TooLargeError(
            f"The plan's matrix would pass the limit of {MAX_ENTRIES:,} entries. Shorten lookahead."
        )

    K = ending.cost
    gains = list(ending.tail)
    scalings: list[Floats] = []
    for gain in reversed(ending.tail):
        K = riccati.follow(gain, K)
    for stage in reversed(range(lookahead)):
        root = np.linalg.cholesky(riccati.curvature(K)) * riccati.discount ** (stage / 2)
        scalings.insert(0, np.linalg.inv(root).T)
        gains.insert(0, riccati.gain(K))
        K = riccati.follow(gains[0], K)

    x, outputs, weighted = np.eye(n, n + lookahead * m), [], []  # as functions of (x₀, v)
    for stage, gain in enumerate(gains):
        u = gain @ x
        if stage < lookahead:
            u[:, n + stage * m : n + (stage + 1) * m] += scalings[stage]
        outputs += [x, u]
        weighted += [riccati.discount**stage * part for part in (riccati.Q @ x, riccati.R @ u)]
        x = riccati.A @ x + riccati.B @ u
    whole = np.concatenate([*outputs, x, rows @ x])
    pull = np.concatenate([*weighted, riccati.discount**stages * ending.cost @ x])[:, n:].T
    stiffness = max(np.linalg.norm(K, 2), np.linalg.norm(riccati.R, 2))
    return Condensed(stages, whole[:, :n].copy(), whole[:, n:].copy(), pull, rows, float(stiffness))

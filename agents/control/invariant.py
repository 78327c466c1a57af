"""The largest set of states from which the bounds can be kept for ever."""

from typing import NamedTuple

import numpy as np
from scipy.optimize import linprog

from ...core.errors import InputError, TooLargeError
from ...core.model import Model
from ...core.numerics.jit import kernel
from ...core.problems.linear import LinearProblem, linear_problem
from ...core.types import Floats, Ints
from .polytope import Polytope, polar

MAX_DIMENSION = 4
MAX_FACETS = 1000
MAX_ITERATIONS = 2000
EXACT = 1e-11  # a shallower cut is rounding
FADING = 1e-6  # cuts that get this shallow are converging, not stopping
MARGINS = 1e-5, 1e-4, 1e-3, 4e-3, 1e-2, 3e-2


class Scaled(NamedTuple):
    """The problem about an equilibrium, with each state's range scaled to a width of 2."""

    A: Floats
    pushes: Floats
    """(controls, 2, states): -Bu for each control alone, at either end of its range."""
    box: Floats
    """The bounds on the state, as the rows of Fx <= 1."""


def invariant_set(model: Model) -> Polytope:
    """The largest control-invariant subset of the state bounds, or a set just inside it.

    From each of its points, some admissible control leads into it again (noise aside). The
    iteration Ω ← Ω ∩ Pre(Ω) gives the largest set if it stops. If it only converges, no iterate is
    invariant; then it is run again, aiming at a set that is smaller by a margin, and that stops.

    Args:
        model: A linear-quadratic problem.
    """
    problem = linear_problem(model, "An invariant set")
    low = problem.state_min
    high = problem.state_max
    if len(low) > MAX_DIMENSION:
        raise TooLargeError(f"Invariant sets are computed for at most {MAX_DIMENSION} states.")
    if not np.isfinite([low, high]).all():
        raise InputError("An invariant set needs state_min and state_max for every state.")
    centre, scaled = _scale(problem)
    for margin in (0.0, *MARGINS):
        if (found := _cut_down(scaled, margin)) is not None:
            facets = found[0] * 2 / (high - low)
            vertices = centre + found[1] * (high - low) / 2
            lengths = np.linalg.norm(facets, axis=1)
            return Polytope(facets / lengths[:, None], (1 + facets @ centre) / lengths, vertices)
    raise InputError(
        f"Found no invariant set with at most {MAX_FACETS:,} facets. (A, B) may not be "
        "stabilisable, or its steps may be very short: then sample the system less often."
    )


def _cut_down(problem: Scaled, margin: float) -> tuple[Floats, Floats] | None:
    """The facets and vertices of an invariant set, or None if this margin is too fine.

    With λ = 1 / (1 + margin), cut Ω by Pre(λΩ) wherever a vertex sticks out by more than the
    margin. Once none does, λΩ lies in Pre(λΩ): that last check is the proof of invariance.
    """
    shrink = 1 / (1 + margin)
    facets = problem.box
    for _ in range(MAX_ITERATIONS):
        facets, vertices = polar(facets)
        if len(facets) > MAX_FACETS or abs(facets).max() > 1e8:
            return None
        cuts = _predecessors(problem, shrink * vertices)
        chosen, deepest = _cover(cuts, vertices, 1 + max(0.99 * margin, EXACT))
        if not len(chosen):
            return facets / shrink, vertices * shrink
        if not margin and deepest < 1 + FADING:
            return None
        facets = np.concatenate([facets, cuts[chosen]])
    return None


def _predecessors(problem: Scaled, vertices: Floats) -> Floats:
    """Pre(Ω) = {x: Ax ∈ Ω - BU}, as the rows of Fx <= 1."""
    for ends in problem.pushes:
        vertices, facets = polar(np.concatenate(vertices + ends[:, None]))
    return facets @ problem.A


@kernel
def _cover(cuts: Floats, vertices: Floats, limit: float) -> tuple[Ints, float]:
    """Few cuts that remove every vertex beyond `limit`, deepest first; and the deepest level."""
    levels = np.zeros(len(vertices))
    best = np.zeros(len(vertices), np.int64)
    for v in range(len(vertices)):
        heights = cuts @ vertices[v]
        best[v] = heights.argmax()
        levels[v] = heights[best[v]]
    outside = levels > limit
    chosen = []
    for v in np.argsort(-levels):
        if outside[v]:
            chosen.append(best[v])
            outside &= vertices @ cuts[best[v]] <= limit
    return np.array(chosen, np.int64), levels.max()


def _scale(problem: LinearProblem) -> tuple[Floats, Scaled]:
    A = problem.riccati.A
    B = problem.riccati.B
    n = len(problem.target)
    half = (problem.state_max - problem.state_min) / 2
    # An unbounded control needs no more range than it takes to cross the box many times.
    reach = 100 * (abs(A) + np.eye(n)) @ np.maximum(-problem.state_min, problem.state_max)
    enough = abs(np.linalg.pinv(B)) @ reach + 1
    u_low = np.maximum(problem.control_min, np.minimum(problem.control_max, 0) - enough)
    u_high = np.minimum(problem.control_max, np.maximum(problem.control_min, 0) + enough)
    low = np.r_[problem.state_min, u_low]
    high = np.r_[problem.state_max, u_high]

    x, u = np.split(_central_equilibrium(A, B, low, high), [n])
    ends = np.column_stack([u_low - u, u_high - u])
    box = np.concatenate([np.diag(half / (high[:n] - x)), np.diag(half / (low[:n] - x))])
    return x, Scaled(A * half / half[:, None], -ends[:, :, None] * (B.T / half)[:, None], box)


def _central_equilibrium(A: Floats, B: Floats, low: Floats, high: Floats) -> Floats:
    """The steady (x, u) that keeps the largest share of each range clear on both sides."""
    size = len(low)
    widths = (high - low)[:, None]
    solution = linprog(
        np.r_[np.zeros(size), -1],
        A_ub=np.block([[np.eye(size), widths], [-np.eye(size), widths]]),
        b_ub=np.r_[high, -low],
        A_eq=np.hstack([A - np.eye(len(A)), B, np.zeros((len(A), 1))]),
        b_eq=np.zeros(len(A)),
        bounds=(None, None),
    )
    if not solution.success or solution.x[-1] < 1e-9:
        raise InputError("An invariant set needs a steady state strictly inside the bounds.")
    return solution.x[:-1]

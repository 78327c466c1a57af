"""The cost per stage of a finite Markov chain that never ends.

The gain λ is the long-run cost per stage, and the differential cost h is what a state costs beyond
that, over all time:

    λ = Pλ        λ + h = g + Ph

The chain may be periodic, and may have several closed classes, each with a gain of its own.
"""

from typing import Any, NamedTuple

import numpy as np

from ..agent import check_time
from ..errors import InputError
from ..model import Model
from ..types import Floats, Ints, Mask
from .markov_chain import Chain, can_factor, can_reach, total_costs

SMALL = 500  # states, which are factored at once
KRYLOV_STEPS = 300
RESIDUAL = 1e-14  # relative to the largest term of the equations
LONGEST_MEMORY = 1e10  # in stages; past it, rounding in h drowns the stage costs
SAME_GAIN = 1e-11  # relative to the largest stage cost that recurs


class EndedError(InputError):
    """A problem has ended, though it declares that it never does."""

    def __init__(self, message: str = "") -> None:
        super().__init__(
            message
            or "The problem has average_cost = True, so it must never end, but its step says done. "
            "Let it go on, from a new start if need be, or leave out average_cost."
        )


class SlowMixingError(InputError):
    """The chain's equations are beyond floating point, or too large to factor."""


def check_criterion(model: Model) -> None:
    """Costs are per stage or discounted, and not both."""
    if model.average_cost and model.discount < 1:
        raise InputError(
            f"The problem has average_cost = True and a discount of {model.discount:g}. A cost per "
            "stage is not discounted, so leave out one of the two."
        )


def require_going_on(model: Model, costs: Floats, done: Mask) -> None:
    """Only an infinite cost may end a problem whose costs are per stage."""
    if model.average_cost and (done & (costs < np.inf)).any():
        raise EndedError


class AverageCosts(NamedTuple):
    """Both are infinite in the states that may meet an infinite cost."""

    gains: Floats
    differential: Floats
    """h, whose long-run mean is 0."""


def average_costs(chain: Chain, costs: Floats) -> AverageCosts:
    """λ and h in each state, exact but for rounding."""
    from scipy import sparse

    matrix = sparse.csr_array((chain.weights, chain.targets, chain.bounds), (len(costs),) * 2)
    matrix = matrix.tocoo().tocsr()  # with each target once in a row
    finite = ~can_reach(chain, costs == np.inf)
    gains = np.where(finite, 0.0, np.inf)
    h = gains.copy()
    if not costs[finite].any():
        return AverageCosts(gains, h)

    classes = _closed_classes(matrix)
    recurrent = np.flatnonzero(finite & (classes >= 0))
    gains[recurrent], h[recurrent] = _within_classes(
        matrix[recurrent][:, recurrent], costs[recurrent], classes[recurrent]
    )
    alike = np.ptp(gains[recurrent]) <= SAME_GAIN * abs(costs[recurrent]).max()
    if alike:
        gains[finite] = gains[recurrent[0]]

    transient = np.flatnonzero(finite & (classes < 0))
    if len(transient):
        rows = matrix[transient]
        inside = rows[:, transient]
        exits = rows[:, recurrent]
        passing = Chain(inside.indptr.astype(int), inside.indices.astype(int), inside.data)
        leaves = np.diff(exits.indptr) > 0
        try:
            if not alike:
                gains[transient] = total_costs(passing, exits @ gains[recurrent], leaves)
            excess = costs[transient] - gains[transient] + exits @ h[recurrent]
            h[transient] = total_costs(passing, excess, leaves)
        except (RuntimeError, ZeroDivisionError) as error:  # singular, to rounding
            raise _too_slow() from error
    if not abs(h[finite]).max() <= LONGEST_MEMORY * abs(costs[finite]).max():
        raise _too_slow()
    return AverageCosts(gains, h)


def _closed_classes(matrix: Any) -> Ints:
    """A label for each state's class; -1 if the chain can leave it for good."""
    from scipy.sparse import csgraph

    _, labels = csgraph.connected_components(matrix, connection="strong")
    sources, targets = (labels[each] for each in matrix.nonzero())
    return np.where(np.isin(labels, sources[sources != targets]), -1, labels)


def _within_classes(matrix: Any, costs: Floats, classes: Ints) -> tuple[Floats, Floats]:
    """Solve h + λ = g + Ph, with the constant in h chosen so that λ is h in a class's first state.

    The transposed equations give the stationary probabilities, by which h is then centred.
    """
    from scipy import sparse

    count = len(costs)
    _, firsts, classes = np.unique(classes, return_index=True, return_inverse=True)
    moves = sparse.eye_array(count, format="csr") - matrix
    system = moves + sparse.csr_array(
        (np.ones(count), (np.arange(count), firsts[classes])), matrix.shape
    )
    is_first = np.bincount(firsts, minlength=count).astype(float)
    h = None if count <= SMALL else _by_krylov(system, costs)
    stationary = None if h is None else _by_krylov(system.T, is_first)
    if h is None or stationary is None:
        h, stationary = _by_factoring(system, moves, costs, is_first)
    return h[firsts][classes], h - np.bincount(classes, stationary * h)[classes]


def _by_krylov(system: Any, right: Floats) -> Floats | None:
    """Quick where the chain mixes fast. Each round solves for the error of the last."""
    from scipy.sparse import linalg

    guess = np.zeros(len(right))
    sizes = abs(system)
    for _ in range(6):
        check_time()
        residual = right - system @ guess
        size = abs(residual).max()
        if size <= RESIDUAL * (sizes @ abs(guess)).max():
            return guess
        # A sparse residual is soon orthogonal to later ones, which breaks BiCGSTAB down.
        start = np.random.default_rng(0).random(len(right)) / len(right)
        with np.errstate(all="ignore"):
            error, failed = linalg.bicgstab(
                system, residual / size, start, rtol=1e-8, maxiter=KRYLOV_STEPS
            )
        if failed > 0 or not np.isfinite(error).all():
            return None
        guess += size * error
    return None


def _by_factoring(
    system: Any, moves: Any, costs: Floats, is_first: Floats
) -> tuple[Floats, Floats]:
    from scipy.sparse import linalg

    if len(costs) > SMALL and not can_factor(moves):
        raise _too_slow()
    try:
        factors = linalg.splu(system.tocsc())
    except RuntimeError as error:
        raise _too_slow() from error
    h = factors.solve(costs)
    h += factors.solve(costs - system @ h)
    return h, factors.solve(is_first, "T")


def _too_slow() -> SlowMixingError:
    return SlowMixingError(
        "The policy passes between some of its states so seldom that its cost per stage cannot be "
        "solved for. Round the tiniest probabilities to 0, or use a discount."
    )

"""A model made from the textbook's arrays: transition probabilities and costs."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from gymnasium import spaces
from scipy import sparse

from .. import checks
from ..errors import InputError
from ..model import FiniteModel, Outcomes
from ..numerics.average_cost import check_criterion
from ..numerics.jit import kernel
from ..types import Array, Controls, Disturbances, Floats, Ints, Mask, States
from .parameters import read_only


@read_only
class ArrayModel(FiniteModel):
    """States are 0 to n - 1 and controls 0 to m - 1. w is the next state.

    Args:
        transitions: p(y | x, u), as an array (n, m, n); as a matrix (n·m, n), dense or sparse,
            whose row x·m + u belongs to state x and control u; or as a list of m sparse matrices
            (n, n), one for each control.
        costs: The expected stage costs, (n, m); or g(x, u, y), as an array (n, m, n) or a list of
            sparse matrices. Infinity marks a control as illegal. A state with no other control is
            a dead end, which costs infinity.
        terminal_states: Reaching one of these ends the episode. Their own rows are ignored.
        start: The first state, or the probability of each. By default, any that is neither
            terminal nor a dead end.
        discount: α, above 0 and at most 1.
        average_cost: The problem never ends, and a policy is judged by its cost per stage.
    """

    def __init__(
        self,
        transitions: Any,
        costs: Any,
        *,
        discount: float = 1.0,
        terminal_states: Sequence[int] = (),
        start: int | Sequence[float] | None = None,
        average_cost: bool = False,
    ) -> None:
        given, (count, self._width), per_move = _read_costs(costs)
        matrix = _read_transitions(transitions, count, self._width)
        self.costs = _expected(given, matrix).reshape(count, self._width) if per_move else given
        self.discount = checks.number("discount", discount, 1e-9, 1)
        self.is_terminal = np.zeros(count, bool)
        for state in np.ravel(terminal_states).tolist():
            self.is_terminal[checks.integer("A terminal state", state, 0, count - 1)] = True
        self.average_cost = checks.flag("average_cost", average_cost)
        check_criterion(self)
        if self.average_cost and self.is_terminal.any():
            raise InputError(
                "With average_cost a problem never ends, so leave out terminal_states."
            )
        self.costs[self.is_terminal] = 0
        if not (self.costs > -np.inf).all():
            raise InputError("costs must be numbers, or +infinity for an illegal control.")
        self._legal = self.costs < np.inf
        self.transitions = self._checked(matrix)
        self._move_costs = given if per_move else None
        dead_ends = self.costs.min(axis=1) == np.inf
        self._start = self._start_probabilities(start, dead_ends)
        self._legal[dead_ends] = True  # a state needs a control, though each one costs infinity
        self.branching = math.ceil(self.transitions.nnz / self.costs.size)
        self.noise_size = int(self.branching > 1)
        self.control_space = spaces.Discrete(self._width)
        self.observation_space = spaces.Discrete(count)

    def initial(self, rng: np.random.Generator, count: int) -> States:
        return rng.choice(len(self._start), count, p=self._start)

    def starts(self) -> tuple[States, Floats]:
        """Every state, even at probability 0, so that a table covers all and keeps their order."""
        return np.arange(len(self._start)), self._start.copy()

    def legal(self, states: States) -> Mask:
        return self._legal[states]

    def outcomes(self, states: States, controls: Controls) -> Outcomes:
        listed = self.transitions[states * self._width + controls]
        rows = np.repeat(np.arange(len(states)), np.diff(listed.indptr))
        return Outcomes(rows, listed.indices, listed.data)

    def disturbance(self, states: States, controls: Controls, noise: Floats) -> Disturbances:
        matrix, numbers = self.transitions, noise.sum(axis=1)  # 0 if nothing is random
        rows = states * self._width + controls
        return matrix.indices[
            _draw(matrix.indptr[rows], matrix.indptr[rows + 1], matrix.data, numbers)
        ]

    def step(
        self, states: States, controls: Controls, w: Disturbances
    ) -> tuple[States, Floats, Mask]:
        costs = self.costs.take(np.ravel_multi_index((states, controls), self.costs.shape))
        if self._move_costs is not None and len(states):
            moves = self._move_costs[states * self._width + controls, w]
            costs = np.where(self.is_terminal[states] | (costs == np.inf), costs, moves)
        return w.astype(np.int64), costs, self.is_terminal.take(w) | (costs == np.inf)

    def state_of(self, observations: Array) -> States:
        if ((observations < 0) | (observations >= len(self.costs))).any():
            raise InputError(f"A state must be from 0 to {len(self.costs) - 1}.")
        return observations

    def _checked(self, matrix: Any) -> Any:
        """Each row is scaled to sum to 1. One that is ignored leads back to its state."""
        width = self._width
        ignored = (~self._legal | self.is_terminal[:, None]).ravel()
        if len(rows := np.flatnonzero(ignored)):
            matrix.data[np.repeat(ignored, np.diff(matrix.indptr))] = 0
            matrix += sparse.csr_array((np.ones(len(rows)), (rows, rows // width)), matrix.shape)
        matrix.eliminate_zeros()
        sums = matrix.sum(axis=1)
        faulty = ~(abs(sums - 1) <= 1e-6)  # loose enough for single precision
        faulty[np.searchsorted(matrix.indptr, np.flatnonzero(matrix.data < 0), "right") - 1] = True
        if faulty.any():
            state, control = divmod(int(faulty.argmax()), width)
            raise InputError(
                f"The probabilities of state {state} and control {control} must be >= 0 and sum "
                f"to 1. They sum to {sums[faulty.argmax()]:g}."
            )
        matrix.data /= np.repeat(sums, np.diff(matrix.indptr))
        return matrix

    def _start_probabilities(self, start: int | Sequence[float] | None, dead_ends: Mask) -> Floats:
        count = len(self.costs)
        if start is None:
            going = ~self.is_terminal & ~dead_ends
            if dead_ends.any() and not going.any():
                raise InputError("Every state to start from has no control with a finite cost.")
            chances = 1.0 * (going | self.is_terminal.all())
        elif np.ndim(start) == 0:
            chances = 1.0 * (np.arange(count) == checks.integer("start", start, 0, count - 1))
        else:
            chances = _numbers("start", start)
            if chances.shape != (count,) or chances.min() < 0 or not abs(chances.sum() - 1) <= 1e-6:
                raise InputError(f"start must be a state, or {count} probabilities that sum to 1.")
        return chances / chances.sum()


def _read_costs(costs: Any) -> tuple[Any, tuple[int, int], bool]:
    """The costs, (n, m), and whether they are g(x, u, y), as a sparse matrix (n·m, n)."""
    if _is_per_control(costs):
        return _interleave("costs", costs), (np.shape(costs[0])[0], len(costs)), True
    array = _numbers("costs", costs.toarray() if sparse.issparse(costs) else costs)
    count, width = (*array.shape, 0, 0)[:2]
    if not array.size or array.shape not in ((count, width), (count, width, count)):
        raise InputError(
            "costs must have shape (states, controls) or (states, controls, states), not "
            f"{array.shape}."
        )
    if array.ndim == 2:
        return array, (count, width), False
    return sparse.csr_array(array.reshape(-1, count)), (count, width), True


def _read_transitions(given: Any, count: int, width: int) -> Any:
    """A new matrix (n·m, n) in compressed sparse rows."""
    if _is_per_control(given):
        given = _interleave("transitions", given)
    elif not sparse.issparse(given):
        given = _numbers("transitions", given)
    if given.shape not in ((count, width, count), (count * width, count)):
        swapped = given.shape == (width, count, count)
        raise InputError(
            f"With {count} states and {width} controls in costs, transitions must have shape "
            f"{(count, width, count)} or {(count * width, count)}, not {given.shape}."
            + " For a dense matrix per control, give np.stack(transitions, axis=1)."
            * swapped
        )
    matrix = sparse.csr_array(given.reshape(count * width, count), dtype=float, copy=True)
    matrix.sum_duplicates()
    matrix.eliminate_zeros()
    return matrix


def _is_per_control(given: Any) -> bool:
    """Only sparse ones count, since a list of dense matrices is also an array (n, m, n)."""
    is_list = isinstance(given, list | tuple) or (isinstance(given, np.ndarray) and given.ndim == 1)
    return is_list and any(map(sparse.issparse, given))


def _interleave(name: str, matrices: Any) -> Any:
    """One matrix, whose row x·m + u is row x of the u-th."""
    parts = [sparse.csr_array(x if sparse.issparse(x) else _numbers(name, x)) for x in matrices]
    count = parts[0].shape[0]
    if any(each.shape != (count, count) for each in parts):
        shapes = sorted({each.shape for each in parts})
        raise InputError(f"The matrices in {name} must be square and of one size, not {shapes}.")
    rows = np.arange(len(parts) * count).reshape(len(parts), count).T.ravel()
    return sparse.vstack(parts, format="csr", dtype=float)[rows]


def _expected(costs: Any, transitions: Any) -> Floats:
    """Σ p(y | x, u) g(x, u, y). A move that cannot happen may have any cost."""
    moves = transitions.tocoo()
    size = costs.shape[0]
    charged = costs[moves.row, moves.col] if moves.nnz else np.zeros(0)
    sums = np.bincount(moves.row, moves.data, size)
    totals = np.bincount(moves.row, moves.data * charged, size)
    forbidden = (sums == 0) & (costs.max(axis=1).toarray().ravel() == np.inf)
    return np.where(forbidden, np.inf, totals / np.where(sums > 0, sums, 1))


def _numbers(name: str, given: Any) -> Floats:
    try:
        return np.array(given, float)
    except (TypeError, ValueError) as error:
        raise InputError(f"{name} must be a rectangular array of numbers.") from error


@kernel
def _draw(firsts: Ints, lasts: Ints, probabilities: Floats, numbers: Floats) -> Ints:
    """The entry of each row at which the cumulative probability passes its number."""
    entries = firsts.copy()
    for row, number in enumerate(numbers):
        while entries[row] + 1 < lasts[row] and number >= probabilities[entries[row]]:
            number -= probabilities[entries[row]]
            entries[row] += 1
    return entries

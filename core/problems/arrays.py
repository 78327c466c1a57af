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
from ..numerics.jit import kernel
from ..types import Array, Controls, Disturbances, Floats, Ints, Mask, States


class ArrayModel(FiniteModel):
    """States are 0 to n - 1 and controls 0 to m - 1. w is the next state.

    Args:
        transitions: p(y | x, u), as an array (n, m, n), or as a matrix (n·m, n), dense or
            sparse, whose row x·m + u belongs to state x and control u.
        costs: The expected stage costs, (n, m). Infinity marks a control as illegal.
        terminal_states: Reaching one of these ends the episode. Their own rows are ignored.
        start: The first state, or the probability of each. By default, any that is not terminal.
        discount: α, above 0 and at most 1.
    """

    def __init__(
        self,
        transitions: Any,
        costs: Any,
        *,
        discount: float = 1.0,
        terminal_states: Sequence[int] = (),
        start: int | Sequence[float] | None = None,
    ) -> None:
        self.costs = _numbers("costs", costs)
        if self.costs.ndim != 2 or not self.costs.size:
            raise InputError(f"costs must have shape (states, controls), not {self.costs.shape}.")
        count, self._width = self.costs.shape
        self.discount = checks.number("discount", discount, 1e-9, 1)
        self.is_terminal = np.zeros(count, bool)
        for state in np.ravel(terminal_states).tolist():
            self.is_terminal[checks.integer("A terminal state", state, 0, count - 1)] = True
        self.costs[self.is_terminal] = 0
        if not (self.costs > -np.inf).all():
            raise InputError("costs must be numbers, or +infinity for an illegal control.")
        self._legal = self.costs < np.inf
        if not (allows := self._legal.any(axis=1)).all():
            raise InputError(f"State {allows.argmin()} has no control with a finite cost.")

        self.transitions = self._checked(transitions)
        self._start = self._start_probabilities(start)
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
        return w.astype(np.int64), costs, self.is_terminal.take(w) | (costs == np.inf)

    def state_of(self, observations: Array) -> States:
        if ((observations < 0) | (observations >= len(self.costs))).any():
            raise InputError(f"A state must be from 0 to {len(self.costs) - 1}.")
        return observations

    def _checked(self, transitions: Any) -> Any:
        """The matrix in compressed sparse rows. A row that is ignored leads back to its state."""
        count, width = self.costs.shape
        if not sparse.issparse(transitions):
            transitions = _numbers("transitions", transitions)
        if transitions.shape not in ((count, width, count), (count * width, count)):
            raise InputError(
                f"With costs of shape {self.costs.shape}, transitions must have shape "
                f"{(count, width, count)} or {(count * width, count)}, not {transitions.shape}."
            )
        matrix = sparse.csr_array(transitions.reshape(count * width, count), dtype=float, copy=True)
        ignored = (~self._legal | self.is_terminal[:, None]).ravel()
        if len(rows := np.flatnonzero(ignored)):
            matrix.data[np.repeat(ignored, np.diff(matrix.indptr))] = 0
            matrix += sparse.csr_array((np.ones(len(rows)), (rows, rows // width)), matrix.shape)
        matrix.sum_duplicates()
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

    def _start_probabilities(self, start: int | Sequence[float] | None) -> Floats:
        count = len(self.costs)
        if start is None:
            chances = 1.0 * (~self.is_terminal | self.is_terminal.all())
        elif np.ndim(start) == 0:
            chances = 1.0 * (np.arange(count) == checks.integer("start", start, 0, count - 1))
        else:
            chances = _numbers("start", start)
            if chances.shape != (count,) or chances.min() < 0 or not abs(chances.sum() - 1) <= 1e-6:
                raise InputError(f"start must be a state, or {count} probabilities that sum to 1.")
        return chances / chances.sum()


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

"""Listing every state that a finite model can reach, breadth first."""

import math
from collections.abc import Iterator

import numpy as np

from ...core import checks
from ...core.batches import chunk_rows, chunks
from ...core.controls import all_controls, legal_among
from ...core.errors import InputError, TooLargeError
from ...core.forbidding import forbid_violations
from ...core.model import FiniteModel, Model
from ...core.numerics.expectations import Transitions, expand
from ...core.numerics.state_index import StateIndex, as_batch, capacity
from ...core.types import Controls, Ints, Key, States
from .table import Block, Table

MAX_STATES = 5_000_000
MAX_TRANSITIONS = 150_000_000
MAX_OBJECT_STATES = 500_000  # Python objects are slow to list
MAX_DEPTH = 50_000  # so are states that turn up a few at a time
MAX_BRANCHING = 1_000_000
SAMPLE = 64  # states from which the size of the frontier's rows is forecast


def tabulate(
    model: Model,
    starts: States | None = None,
    *,
    max_states: int | None = None,
    max_transitions: int = MAX_TRANSITIONS,
) -> Table:
    """The table of all states that can be reached from `starts`, by default the model's own.

    Raises `TooLargeError` as soon as it is clear that the table would pass a limit.
    """
    tabulator = Tabulator(model, max_states, max_transitions)
    tabulator.include(first_states(tabulator.model) if starts is None else starts)
    return tabulator.table()


def as_table(problem: Model | Table) -> Table:
    return problem if isinstance(problem, Table) else tabulate(problem)


class Tabulator:
    """A table in the making, to which more starts may be added."""

    def __init__(
        self, model: Model, max_states: int | None, max_transitions: int, key: Key | None = None
    ) -> None:
        self.model = finite(model)
        if max_states is not None:
            max_states = checks.integer("max_states", max_states, 1, 2**28)
        self.max_states = max_states
        self.max_transitions = checks.integer("max_transitions", max_transitions, 1, 2**31)
        self.controls = all_controls(model)
        self.state_index = StateIndex(key or model.key)
        if self.model.branching > MAX_BRANCHING:
            raise _too_large(f"{MAX_BRANCHING:,} outcomes of one control")
        self._blocks: list[Block] = []
        self._expanded = self._transitions = self._forecast_at = self._depth = self._layer_end = 0

    def include(self, states: States) -> None:
        if not len(states := as_batch(self.model, states)):
            raise InputError("A table needs at least one start.")
        if self._expanded == len(self.state_index):
            self._depth = 0
        self.state_index.add(states)
        self._check_size(self._expanded)

    def advance(self, rounds: float = math.inf) -> None:
        """Expand waiting states, a chunk in each round, until none are left."""
        while self._expanded < len(self.state_index) and (rounds := rounds - 1) >= 0:
            first = self._expanded
            waiting = self.state_index.states[self._expanded :]
            states = waiting[next(chunks(waiting, len(self.controls) * self.model.branching))]
            if first >= self._layer_end:
                self._depth = self._depth + 1
                self._layer_end = len(self.state_index)
            blocks = []
            before = self._transitions
            try:
                for rows, choices, step in expand_all(self.model, states, self.controls):
                    numbers = self.state_index.add(step.states)[0]
                    blocks.append(Block.of(first + rows, choices, step._replace(states=numbers)))
                    self._transitions += max(len(numbers), len(rows))
                    self._check_size(first + len(states))
            except BaseException:  # a time limit or Ctrl-C leaves these states waiting
                self._transitions = before
                self._forecast_at = 0
                raise
            self._blocks += blocks
            self._expanded += len(states)

    def table(self) -> Table:
        self.advance()
        self._blocks = [Block.join(self._blocks)]
        return Table.of(self.model, self.state_index, self.controls, self._blocks[0])

    def _check_size(self, first_waiting: int) -> None:
        states = self.state_index.states
        usual = MAX_OBJECT_STATES if states.dtype.hasobject else min(MAX_STATES, capacity(states))
        most = self.max_states or usual
        if self._depth > MAX_DEPTH and self.max_states is None:
            raise _too_large(f"{MAX_DEPTH:,} stages between a start and a state")
        if len(states) > most:
            raise _too_large(f"{most:,} states")
        expected = float(self._transitions)
        if len(states) > max(first_waiting, self._forecast_at):
            expected += self._forecast(states[first_waiting:]) / 2  # a sample may overstate it
            self._forecast_at = int(1.25 * len(states)) + SAMPLE
        if expected > self.max_transitions:
            raise _too_large(f"{self.max_transitions:,} transitions")

    def _forecast(self, waiting: States) -> float:
        """About how many outcomes these states have, under all their controls."""
        rng = np.random.default_rng(0)
        size = min(SAMPLE, max(1, chunk_rows(waiting) // self.model.branching))
        sample = waiting[rng.integers(len(waiting), size=size)]
        legal = legal_among(self.model, sample, self.controls)
        controls = self.controls[(legal * (1 + rng.random(legal.shape))).argmax(axis=1)]
        rows = self.model.outcomes(sample, controls).rows
        return len(waiting) * legal.sum(axis=1)[rows].sum() / size


def finite(model: Model) -> FiniteModel:
    if not isinstance(model, Model):
        raise InputError(
            f"Exact DP takes a Model, not {type(model).__name__}: pass env.unwrapped.model, or "
            "rollahead.lift(problem) for a plain class."
        )
    if not isinstance(model, FiniteModel):
        raise InputError(
            f"Exact DP needs a model that lists its outcomes, and {type(model).__name__} is not a "
            "FiniteModel. Use rollout or mcts, which sample."
        )
    return forbid_violations(model)


def first_states(model: FiniteModel) -> States:
    """The model's starts, or a sample of them if it cannot list them."""
    try:
        return model.starts()[0]
    except InputError:
        return model.initial(np.random.default_rng(0), SAMPLE)


def expand_all(
    model: FiniteModel, states: States, controls: Controls
) -> Iterator[tuple[Ints, Ints, Transitions]]:
    """Every legal control of every state, in chunks: rows of `states`, choices, what follows."""
    rows, choices = legal_among(model, states, controls).nonzero()
    size = max(1, chunk_rows(states) // model.branching)
    for first in range(0, len(rows), size):
        part = slice(first, first + size)
        yield rows[part], choices[part], expand(model, states[rows[part]], controls[choices[part]])


def _too_large(limit: str) -> TooLargeError:
    return TooLargeError(
        f"The problem has more than the limit of {limit} for exact DP. Use rollout, which needs no "
        "table, make the problem smaller, or raise max_states or max_transitions."
    )

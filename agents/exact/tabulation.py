"""Listing every state that a finite model can reach, breadth first."""

import math
from collections.abc import Iterator

import numpy as np

from ...core import checks
from ...core.errors import InputError, TooLargeError
from ...core.model import Model, chunk_rows, chunks, require_model
from ...core.numerics import noise
from ...core.numerics.average_cost import check_criterion
from ...core.numerics.expectations import Transitions, expand
from ...core.numerics.simulator import following, simulate
from ...core.numerics.state_index import StateIndex, as_batch, capacity
from ...core.policy import RandomPolicy, Reads
from ...core.types import Ints, Mask, States
from .table import Block, Table

MAX_STATES = 5_000_000
MAX_TRANSITIONS = 150_000_000
MAX_OBJECT_STATES = 500_000  # Python objects are slow to list
MAX_DEPTH = 50_000  # so are states that turn up a few at a time
MAX_BRANCHING = 1_000_000
SAMPLE = 64  # states from which the size of the frontier's rows is forecast
PROBE_AT = 32  # random play looks for too many states once the table has this share of the limit
PROBE_STAGES = 32
MEETINGS = 40


def tabulate(
    model: Model,
    starts: States | None = None,
    *,
    max_states: int | None = None,
    max_transitions: int = MAX_TRANSITIONS,
) -> Table:
    """The table of all states that can be reached from `starts`, by default the model's own.

    Raises `TooLargeError` as soon as it is clear that the table would pass a limit.

    Args:
        model: A problem that lists its outcomes.
        starts: A batch of states.
        max_states: By default 5,000,000, and fewer if states are wide or are Python objects.
        max_transitions: The most outcomes that all the controls of all the states may have.
    """
    tabulator = Tabulator(model, max_states, max_transitions)
    tabulator.include(first_states(tabulator.model) if starts is None else starts)
    return tabulator.table()


def as_table(problem: Model | Table) -> Table:
    return problem if isinstance(problem, Table) else tabulate(problem)


def refuse_average_cost(problem: Model | Table, solver: str) -> None:
    model = problem.model if isinstance(problem, Table) else finite(problem)
    if model.average_cost:
        raise InputError(
            f"{solver} finds a total cost, and this problem has average_cost = True. Use "
            "relative_value_iteration or policy_iteration."
        )


class Tabulator:
    """A table in the making, to which more starts may be added.

    It does not go past a control that may violate the constraints, unless a start has no way to
    avoid that.
    """

    def __init__(
        self, model: Model, max_states: int | None, max_transitions: int, reads: Reads = Reads.KEY
    ) -> None:
        self.model = finite(model)
        if max_states is not None:
            max_states = checks.integer("max_states", max_states, 1, 2**28)
        self.max_states = max_states
        self.max_transitions = checks.integer("max_transitions", max_transitions, 1, 2**31)
        self.controls = model.control_set.listed().all
        self.state_index = StateIndex(model.key_for(reads))
        self._key = model.key_for(reads)
        if self.model.branching > MAX_BRANCHING:
            raise _too_large(f"{MAX_BRANCHING:,} outcomes of one control")
        self._blocks: list[Block] = []
        self._expanded = self._transitions = self._forecast_at = self._depth = self._layer_end = 0
        self._violating = self._cut = self._probed = False
        self._starts: list[Ints] = []
        """Those that have not been checked for a safe way on."""
        self._table: Table | None = None
        self._safe: Mask | None = None

    def include(self, states: States) -> None:
        if not len(states := as_batch(self.model, states)):
            raise InputError("A table needs at least one start.")
        if self._expanded == len(self.state_index):
            self._depth = 0
        self._starts.append(self.state_index.add(states)[0])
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
                for rows, choices, step in expand_all(self.model, states):
                    if not self._violating and step.violations.any():
                        step = without_violations(step)
                        self._cut = True
                    numbers = self.state_index.add(step.states)[0]
                    blocks.append(
                        Block.of(
                            first + rows, choices, step._replace(states=numbers), self._violating
                        )
                    )
                    self._transitions += max(len(numbers), len(rows))
                    self._check_size(first + len(states))
            except BaseException:  # a time limit or Ctrl-C leaves these states waiting
                self._transitions = before
                self._forecast_at = 0
                raise
            self._blocks += blocks
            self._expanded += len(states)

    def table(self) -> Table:
        """The table so far: the same object until it has to grow."""
        if self._table is None or len(self._table) < len(self.state_index):
            self.advance()
            self._blocks = [Block.join(self._blocks)]
            self._table = Table.of(self.model, self.state_index, self.controls, self._blocks[0])
            self._safe = (
                self._table.can_stay_finite() if self._cut and not self._violating else None
            )
        if self._safe is not None and not all(self._safe[each].all() for each in self._starts):
            self._violating = True
            self._blocks = []
            self._table = None
            self._expanded = self._transitions = self._depth = self._layer_end = 0
            return self.table()
        self._starts = []
        return self._table

    def _check_size(self, first_waiting: int) -> None:
        states = self.state_index.states
        usual = MAX_OBJECT_STATES if states.dtype.hasobject else min(MAX_STATES, capacity(states))
        most = self.max_states or usual
        if self._depth > MAX_DEPTH and self.max_states is None:
            raise _too_large(f"{MAX_DEPTH:,} stages between a start and a state")
        if len(states) > most:
            raise _too_large(f"{most:,} states")
        if not self._probed and len(states) > max(first_waiting, most // PROBE_AT, 10_000):
            self._probed = True
            if self._spreads_beyond(states[first_waiting:], most):
                raise _too_large(f"{most:,} states")
        expected = float(self._transitions)
        if len(states) > max(first_waiting, self._forecast_at):
            expected += self._forecast(states[first_waiting:]) / 2  # a sample may overstate it
            self._forecast_at = int(1.25 * len(states)) + SAMPLE
        if expected > self.max_transitions:
            raise _too_large(f"{self.max_transitions:,} transitions")

    def _spreads_beyond(self, waiting: States, most: int) -> bool:
        """Whether random play shows that there are more than `most` states, by the birthday bound.

        n independent draws among s states make at least n²/2s pairs that meet, on average. With n
        chosen to make that 40 for s = `most`, under 5 is as good as a proof.
        """
        count = math.isqrt(2 * MEETINGS * most)
        states = waiting[np.random.default_rng(0).integers(len(waiting), size=count)]
        streams = noise.streams(0, 0, count)
        at_random = following(RandomPolicy(self.model.control_set, self.model.legal), streams)
        safe = np.ones(count, bool)
        fewest = math.inf
        for stage in simulate(self.model, states, streams, at_random, range(PROBE_STAGES)):
            if stage.violations is not None and not self._violating:
                safe[stage.rows] &= stage.violations == 0
            reached = stage.after[safe[stage.rows] & ~stage.done]
            visits = np.bincount(StateIndex(self._key).add(reached)[0])
            meetings = (visits * (visits - 1) // 2).sum()
            if len(reached) < 0.9 * count or meetings > 0.8 * fewest:
                break
            if meetings < MEETINGS / 8:
                return True
            fewest = meetings
        return False

    def _forecast(self, waiting: States) -> float:
        """About how many outcomes these states have, under all their controls."""
        rng = np.random.default_rng(0)
        size = min(SAMPLE, max(1, chunk_rows(waiting) // self.model.branching))
        sample = waiting[rng.integers(len(waiting), size=size)]
        legal = self.model.control_set.listed().allowed(self.model.legal(sample), sample)
        controls = self.controls[(legal * (1 + rng.random(legal.shape))).argmax(axis=1)]
        rows = self.model.outcomes(sample, controls).rows
        return len(waiting) * legal.sum(axis=1)[rows].sum() / size


def finite(model: Model) -> Model:
    require_model(model, "Exact DP")
    check_criterion(model)
    if not model.has("outcomes"):
        raise InputError(
            f"Exact DP needs a model that lists its outcomes, and {type(model).__name__} is not a "
            "FiniteModel. Use rollout or mcts, which sample."
        )
    return model


def first_states(model: Model) -> States:
    """The model's starts, or a sample of them if it cannot list them."""
    try:
        return model.starts()[0]
    except InputError:
        return model.initial(np.random.default_rng(0), SAMPLE)


def expand_all(model: Model, states: States) -> Iterator[tuple[Ints, Ints, Transitions]]:
    """Every legal control of every state, in chunks: rows of `states`, choices, what follows."""
    control_set = model.control_set.listed()
    controls = control_set.all
    rows, choices = control_set.allowed(model.legal(states), states).nonzero()
    size = max(1, chunk_rows(states) // model.branching)
    for first in range(0, len(rows), size):
        part = slice(first, first + size)
        yield rows[part], choices[part], expand(model, states[rows[part]], controls[choices[part]])


def without_violations(step: Transitions) -> Transitions:
    """A control that may violate the constraints costs infinity, and leads nowhere."""
    safe = step.violations == 0
    kept = safe[step.rows]
    costs = np.where(safe, step.costs, np.inf)
    return Transitions(
        costs, step.violations, step.rows[kept], step.weights[kept], step.states[kept]
    )


def _too_large(limit: str) -> TooLargeError:
    return TooLargeError(
        f"The problem has more than the limit of {limit} for exact DP. Use rollout, which needs no "
        "table, make the problem smaller, or raise max_states or max_transitions."
    )

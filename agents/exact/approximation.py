"""Terminal values for a problem that is too large, from the exact solution of a smaller one."""

from collections.abc import Callable
from typing import Any

import numpy as np

from ...core.errors import InputError, TooLargeError
from ...core.model import Model, chunks
from ...core.numerics.expectations import Transitions
from ...core.numerics.state_index import StateIndex, as_batch
from ...core.types import Array, Floats, Ints, States
from .agent import Optimal
from .iteration import policy_iteration
from .table import Block, Table
from .tabulation import (
    MAX_STATES,
    MAX_TRANSITIONS,
    expand_all,
    finite,
    refuse_average_cost,
    tabulate,
    without_violations,
)


class ProblemApproximation:
    """J̃(x) = the optimal cost of a simpler model, at the state that stands for x.

    Args:
        simpler: A problem that is small enough for exact DP.
        project: Maps a batch of states to the simpler model's. By default they are the same.
    """

    batched = True

    def __init__(self, simpler: Model, project: Callable[[States], Any] | None = None) -> None:
        self.optimal = Optimal(simpler)
        self.project = project

    def __call__(self, states: States) -> Floats:
        return self.optimal.cost_to_go(self.project(states) if self.project else states)


class Aggregation:
    """J̃(x) = r(group of x), where r solves the aggregate problem.

    r(G) = the mean, over G's representatives x, of min over u of E[g + α r(group of x')].

    Args:
        model: A problem that lists its outcomes.
        group: Maps a batch of states to a label for each: a number, a row of numbers, or any
            hashable value in an object array.
        representatives: States that stand for their groups; one that is listed twice counts twice.
            By default, all reachable states. A group with none gets the first state to reach it.
    """

    batched = True

    def __init__(
        self, model: Model, group: Callable[[States], Any], representatives: States | None = None
    ) -> None:
        if not callable(group):
            raise InputError(f"group must be a function of a batch of states, not {group!r}.")
        self.model = finite(model)
        refuse_average_cost(model, "Aggregation")
        self.group = group
        states = (
            tabulate(model).states if representatives is None else as_batch(model, representatives)
        )
        if not len(states):
            raise InputError("Aggregation needs at least one representative state.")
        self.groups = StateIndex(list if self._labels(states[:1]).dtype.hasobject else None)
        self.values = policy_iteration(self._aggregate_problem(states)).values[: len(self.groups)]

    def __call__(self, states: States) -> Floats:
        labels = self._labels(as_batch(self.model, states))
        numbers = self.groups.find(labels)
        if (numbers < 0).any():
            raise InputError(
                f"The group {labels[numbers.argmin()]} has no representative state. Give more "
                "representatives, or make the groups coarser."
            )
        return self.values[numbers]

    def _aggregate_problem(self, states: States) -> Table:
        """Groups come first. Each leads, at no cost, to a representative, which leads to groups."""
        controls = self.model.control_set.listed().all
        size = 0
        memberships: list[Ints] = []
        blocks: list[Block] = []
        waiting = [states[part] for part in chunks(states, len(controls))]
        count = 0
        self.groups.add(self._labels(states))
        while waiting:
            members = waiting.pop()
            memberships.append(self.groups.find(self._labels(members)))
            for rows, choices, step in expand_all(self.model, members):
                step = without_violations(step)
                numbers, fresh = self.groups.add(self._labels(step.states))
                blocks.append(Block.of(count + rows, choices, step._replace(states=numbers)))
                waiting += [step.states[fresh]] if len(fresh) else []
                if (size := size + len(numbers)) > MAX_TRANSITIONS or len(self.groups) > MAX_STATES:
                    raise TooLargeError(
                        f"The aggregate problem passes the limit of {MAX_STATES:,} groups or "
                        f"{MAX_TRANSITIONS:,} transitions. Use fewer groups or representatives."
                    )
            count += len(members)

        groups = len(self.groups)
        homes = np.concatenate(memberships)
        below = Block.join(blocks)
        shares = 1 / np.bincount(homes)[homes]
        draws = Transitions(
            np.zeros(groups), np.zeros(groups), homes, shares, groups + np.arange(count)
        )
        above = Block.of(np.arange(groups), np.zeros(groups, int), draws)
        rows_of_both = Block.join([above, below._replace(owners=below.owners + groups)])
        return Table.of(self.model, self.groups, controls, rows_of_both)

    def _labels(self, states: States) -> Array:
        labels = np.asarray(self.group(states)) if len(states) else np.empty(0)
        if labels.shape[:1] != (len(states),):
            raise InputError("group takes a batch of states, and must give a label for each.")
        return labels

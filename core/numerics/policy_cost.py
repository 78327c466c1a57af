"""The exact cost-to-go of a policy, found by visiting every state that it can reach."""

import numpy as np

from ..batches import chunks
from ..errors import TooLargeError
from ..model import FiniteModel
from ..types import Floats, Ints, Key, Policy, States, Value
from .expectations import Transitions, expand
from .markov_chain import Chain, total_costs
from .state_index import StateIndex, with_room
from .state_index import capacity as capacity

MAX_TRANSITIONS = 30_000_000


class PolicyCost:
    """J_μ as a memoised `Value`. With a horizon: that many stages of μ, then `terminal`."""

    def __init__(
        self,
        model: FiniteModel,
        policy: Policy,
        key: Key,
        *,
        horizon: int | None = None,
        terminal: Value | None = None,
        max_transitions: int = MAX_TRANSITIONS,
    ) -> None:
        self.model = model
        self.policy = policy
        self.key = key
        self.horizon = horizon
        self.terminal = terminal
        self.max_transitions = max_transitions
        self._state_index = StateIndex(key)
        self._values = np.empty(0)  # by number, with room to spare

    def __call__(self, states: States) -> Floats:
        if len(self._state_index) > capacity(states) // 2:
            self._state_index.forget(0)
        solved = len(self._state_index)
        try:
            numbers, fresh = self._number(states, 0)
            if len(fresh):
                self._solve(self._explore(fresh), solved)
        except BaseException:  # a time limit or Ctrl-C must not leave numbers without values
            self._state_index.forget(solved)
            raise
        return self._values[numbers]

    def _explore(self, frontier: States) -> list[Transitions]:
        """Expand new states, breadth first. In the result, numbers stand in for the states."""
        found = []
        stage = 0
        transitions = 0
        while len(frontier) and stage != self.horizon:
            stage = stage + 1
            layer = []
            for part in chunks(frontier, self.model.branching):
                step = expand(self.model, frontier[part], self.policy(frontier[part]))
                numbers, fresh = self._number(step.states, stage)
                found.append(step._replace(states=numbers))
                layer.append(fresh)
                transitions += len(numbers)
                if transitions > self.max_transitions or len(self._state_index) > capacity(
                    frontier
                ):
                    raise TooLargeError(
                        f"The policy reaches more than the limit of {self.max_transitions:,} "
                        f"transitions or {capacity(frontier):,} states for exact expectations. "
                        "Sample instead: leave out --exact, or give rollout expectation=sample."
                    )
            frontier = np.concatenate(layer)
        if len(frontier):
            costs = self.terminal(frontier) if self.terminal else np.zeros(len(frontier))
            found.append(Transitions(costs, np.empty(0, int), np.empty(0), np.empty(0, int)))
        return found

    def _number(self, states: States, stage: int) -> tuple[Ints, States]:
        """The number of each state, and the states that had none yet, in the order numbered."""
        numbers, fresh = self._state_index.add(states, 0 if self.horizon is None else stage)
        return numbers, states[fresh]

    def _solve(self, found: list[Transitions], solved: int) -> None:
        """Store the values of the states numbered from `solved` on."""
        firsts = np.cumsum([0] + [len(each.costs) for each in found])
        found = [each._replace(rows=each.rows + firsts[i]) for i, each in enumerate(found)]
        costs, rows, weights, targets = map(np.concatenate, zip(*found, strict=True))
        old = targets < solved
        costs = costs + np.bincount(
            rows[old], weights[old] * self._values[targets[old]], len(costs)
        )
        new = np.flatnonzero(~old)
        new = new[np.argsort(rows[new], kind="stable")]
        bounds = np.searchsorted(rows[new], np.arange(len(costs) + 1))
        values = total_costs(Chain(bounds, targets[new] - solved, weights[new]), costs)
        self._values = with_room(self._values, len(self._state_index))
        self._values[solved : len(self._state_index)] = values

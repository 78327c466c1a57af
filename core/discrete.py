"""Discrete optimisation: a state is a partial solution, and a heuristic completes it.

A plan is the controls that remain. A batch of plans is (batch, stages), padded with -1.
"""

from abc import abstractmethod
from collections.abc import Callable, Hashable, Mapping, Sequence
from typing import Any, TypeAlias

import numpy as np

from .errors import InputError
from .model import FiniteModel, Outcomes, as_observations
from .numerics.costs import Costs, least_of
from .policy import Policy, Reads
from .problems.parameters import Watch
from .types import Array, Controls, Disturbances, Floats, Mask, States

Plans: TypeAlias = Array
Expert: TypeAlias = Callable[[Any, Any], bool]
"""Whether the first of two complete solutions is better than the second."""

REMEMBERED_STARTS = 1024


class DiscreteProblem(FiniteModel):
    """A deterministic model whose state holds all the choices so far.

    Its `violation` is that of those choices, so it never falls from one stage to the next.
    """

    branching = 1
    experts: Mapping[str, Expert] = {}

    @abstractmethod
    def play(self, states: States, plans: Plans) -> tuple[States, Floats, Mask]:
        """`step`, for any number of stages at once."""

    @abstractmethod
    def history(self, state: Array) -> tuple[Array, Controls]:
        """The start from which one state was reached, and the controls on the way."""

    @abstractmethod
    def solution(self, state: Array) -> Any:
        """What one state stands for, in the form that people and experts get."""

    def step(
        self, states: States, controls: Controls, w: Disturbances
    ) -> tuple[States, Floats, Mask]:
        return self.play(states, controls[:, None])

    def is_start(self, observation: Any) -> bool:
        state = self.state_of(as_observations(self.observation_space, [observation]))[0]
        return not len(self.history(state)[1])

    def stage_violation(self, states: States, after: States) -> Floats:
        """The rise, so that a trajectory's violation is that of its last state."""
        return np.maximum(self.violation(after) - self.violation(states), 0)

    def outcomes(self, states: States, controls: Controls) -> Outcomes:
        count = len(states)
        return Outcomes(np.arange(count), np.empty((count, 0)), np.ones(count))


class Heuristic(Policy):
    """Completes partial solutions. It need not be sequentially consistent.

    As a policy it keeps to the solution that it makes from the start, so that an episode costs what
    the heuristic does. Off that path it takes the first control of a new completion.

    Args:
        model: The problem whose solutions it completes.
    """

    reads = Reads.EVERYTHING

    def __init__(self, model: DiscreteProblem) -> None:
        self.model = model
        self._from_start: dict[Hashable, Controls] = {}
        self._watch: Watch | None = None  # a subclass may not have its attributes yet

    @abstractmethod
    def complete(self, states: States) -> Plans:
        """The controls that remain from each state, padded with -1."""

    def controls(self, states: States, noise: Floats) -> Controls:
        self._watch = self._watch or Watch(self.model, self)
        if self._watch.changed():
            self._from_start.clear()
        controls = np.array([self._on_own_path(state) for state in states], np.int64)
        if len(astray := np.flatnonzero(controls < 0)):
            controls[astray] = self.complete(states[astray])[:, 0].clip(0)
        self._watch.excuse()
        return controls

    def check_complete(self, done: Mask) -> None:
        if not done.all():
            raise InputError(f"{type(self).__name__} left a solution incomplete.")

    def _on_own_path(self, state: Array) -> int:
        start, taken = self.model.history(state)
        if (key := start.tobytes()) not in self._from_start:
            if len(self._from_start) == REMEMBERED_STARTS:
                self._from_start.clear()
            self._from_start[key] = self.complete(start[None])[0]
        plan = self._from_start[key]
        stage = len(taken)
        return plan[stage] if stage < len(plan) and np.array_equal(plan[:stage], taken) else -1


class Superheuristic(Heuristic):
    """Runs several heuristics, and takes the cheapest completion of those that violate least."""

    def __init__(self, model: DiscreteProblem, members: Sequence[Heuristic]) -> None:
        super().__init__(model)
        self.members = members

    def complete(self, states: States) -> Plans:
        model = self.model
        plans = [member.complete(states) for member in self.members]
        played = (model.play(states, each) for each in plans)
        _, best = least_of([Costs(costs, model.violation(ends)) for ends, costs, _ in played])
        return np.stack(plans)[best, np.arange(len(states))]

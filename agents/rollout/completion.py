"""Running a heuristic or a policy to the end of a deterministic problem."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, TypeAlias

import numpy as np

from ...core.deliberation import check_time, note
from ...core.discrete import DiscreteProblem, Heuristic
from ...core.errors import InputError
from ...core.model import Constrained, Model
from ...core.numerics import noise
from ...core.policy import RandomPolicy
from ...core.problems.wrappers import with_penalties
from ...core.types import Controls, Floats, Mask, Policy, States
from ..base import follow
from .trajectory import Trajectory, yes_or_no

Completion: TypeAlias = Callable[[States, int], list[Trajectory]]
"""Gives a trajectory from each state. The number seeds a random policy."""


@dataclass(frozen=True, eq=False)
class Rules:
    """A deterministic model, with its own constraint and the user's."""

    model: Model
    feasible: Callable[[Any], bool] | None

    def step(self, states: States, controls: Controls) -> tuple[States, Floats, Mask]:
        w = self._charging.disturbance(states, controls, np.empty((len(states), 0)))
        return self._charging.step(states, controls, w)

    def solution(self, end: Any) -> Any:
        return self.model.solution(end) if isinstance(self.model, DiscreteProblem) else end

    def trajectories(self, plans: Any, ends: States, costs: Floats) -> list[Trajectory]:
        """Check the last states against the constraints."""
        if np.isnan(costs).any():
            raise InputError("The model gave a cost that is NaN.")
        excess = self._violation(ends) if self._violation else np.zeros(len(ends))
        if self.feasible is not None:
            verdicts = (yes_or_no("feasible", self.feasible(self.solution(end))) for end in ends)
            excess = excess + [not verdict for verdict in verdicts]
        return list(map(Trajectory, plans, ends, costs.tolist(), excess.tolist()))

    @cached_property
    def _violation(self) -> Callable[[States], Floats] | None:
        return self.model.violation if isinstance(self.model, Constrained) else None

    @cached_property
    def _charging(self) -> Model:
        """Where the last state does not tell of a violation on the way, that has to be a cost."""
        return self.model if isinstance(self.model, DiscreteProblem) else with_penalties(self.model)


@dataclass(frozen=True)
class AllAtOnce:
    """A heuristic names all the remaining controls, and the model prices them."""

    rules: Rules
    heuristic: Heuristic

    def __call__(self, states: States, seed: int) -> list[Trajectory]:
        model = self.rules.model
        plans = self.heuristic.complete(states)
        assert isinstance(model, DiscreteProblem)
        ends, costs, done = model.play(states, plans)
        self.heuristic.check_complete(done)
        return self.rules.trajectories([plan[plan >= 0] for plan in plans], ends, costs)


@dataclass(frozen=True)
class StageByStage:
    """A policy plays all the rows side by side. One that does not end costs infinity."""

    rules: Rules
    policy: Policy | RandomPolicy

    def __call__(self, states: States, seed: int) -> list[Trajectory]:
        model = self.rules.model
        rows = np.arange(len(states))
        ends = states.copy()
        total = np.zeros(len(states))
        plans: list[list[Any]] = [[] for _ in rows]
        for stage in range(model.max_stages):
            check_time()
            controls = follow(self.policy, ends[rows], noise.derive(seed, stage))
            ends[rows], costs, done = self.rules.step(ends[rows], controls)
            total[rows] += model.discount**stage * costs
            for row, control in zip(rows.tolist(), controls.tolist(), strict=True):
                plans[row].append(control)
            if not len(rows := rows[~done]):
                break
        else:
            note(f"the base policy did not end within the cap of {model.max_stages:,} stages")
            total[rows] = np.inf
        return self.rules.trajectories(map(np.array, plans), ends, total)


def completion(rules: Rules, base: Policy | RandomPolicy) -> Completion:
    return AllAtOnce(rules, base) if isinstance(base, Heuristic) else StageByStage(rules, base)

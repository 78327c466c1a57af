"""Complete trajectories of a deterministic problem: making them, and choosing among them."""

import math
import reprlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import reduce
from typing import Any, NamedTuple

import numpy as np

from ...core.agent import note
from ...core.discrete import DiscreteProblem, Expert, Heuristic
from ...core.errors import InputError
from ...core.model import Model
from ...core.numerics import noise
from ...core.numerics.costs import Costs, add, no_costs, worse
from ...core.numerics.simulator import Simulator, Stage, Tally, follow_plans, following, simulate
from ...core.policy import Policy
from ...core.types import Controls, States, Streams


class Trajectory(NamedTuple):
    """A way from some state to the end."""

    controls: Any
    end: Any
    cost: float
    violation: float
    """Of the model's own constraints."""
    refused: bool
    """Whether the user's `feasible` has turned it down."""

    @property
    def excess(self) -> float:
        """0 if it is feasible."""
        return self.violation + self.refused


@dataclass(frozen=True)
class Selection:
    """Which candidate becomes the tentative trajectory.

    Plain rollout takes the best candidate. Fortified rollout lets the tentative trajectory compete,
    so it can only improve. Simplified rollout stops at the first candidate that beats it.
    """

    fortified: bool
    simplified: bool
    expert: Expert | None = None
    """Judges feasible trajectories in place of their cost."""
    solution: Callable[[Any], Any] = tuple
    """Turns the last state into what the expert sees."""

    def __call__(self, tentative: Trajectory, candidates: Iterable[Trajectory]) -> Trajectory:
        best = tentative if self.fortified else None
        for candidate in candidates:
            if best is None or self.beats(candidate, best):
                best = candidate
                if self.simplified and (self.fortified or self.beats(best, tentative)):
                    break
        return tentative if best is None else best

    def best_of(self, first: Trajectory, others: Iterable[Trajectory]) -> Trajectory:
        """Whatever the variant. Ties go to the earlier."""
        return reduce(lambda best, each: each if self.beats(each, best) else best, others, first)

    def beats(self, one: Trajectory, other: Trajectory) -> bool:
        """Less violation first, then less cost, or the expert's verdict."""
        excess = one.excess
        other_excess = other.excess
        if self.expert is None or excess or other_excess:
            return worse(other.cost, other_excess, one.cost, excess)
        return yes_or_no(
            "The expert", self.expert(self.solution(one.end), self.solution(other.end))
        )


class Completer:
    """Runs heuristics and policies to the end, and checks the last state against `feasible`.

    Args:
        simulations: A random policy makes this many completions, and the best one counts.
    """

    def __init__(
        self,
        model: Model,
        feasible: Callable[[Any], bool] | None,
        simulations: int = 1,
        threads: int = 1,
    ) -> None:
        self.model = model
        self.feasible = feasible
        self.simulations = simulations
        self.threads = threads
        self.constrained = model.has("violation")
        self._simulators: dict[Policy, Simulator] = {}

    def solution(self, end: Any) -> Any:
        """What the user's functions get for a last state."""
        problem = self.model.unwrapped
        if isinstance(problem, DiscreteProblem):
            return problem.solution(end)
        return problem.own_state(end)

    def complete(self, base: Policy, states: States, seed: int) -> list[Trajectory]:
        """A trajectory from each state. One that does not end costs infinity."""
        if isinstance(base, Heuristic):
            plans = base.complete(states)
            ends, costs, done = follow_plans(self.model, states, plans)
            base.check_complete(done)
            return self._trajectories([plan[plan >= 0] for plan in plans], ends, costs)
        if base not in self._simulators:
            self._simulators[base] = Simulator(self.model, base, threads=self.threads)
        simulator = self._simulators[base]
        streams = noise.streams(seed, 0, len(states))
        if base.noise_size and self.simulations > 1:
            streams = simulator.best_streams(states, noise.streams(seed, 0, self.simulations))
        played = simulator.recorded(states, streams)
        if played is None:
            return self._step_to_the_end(base, states, streams)
        assert played.violations is not None
        costs = Costs(played.costs[:, 0], played.violations[:, 0])
        return self._trajectories(played.controls, played.ends, costs)

    def _step_to_the_end(self, base: Policy, states: States, streams: Streams) -> list[Trajectory]:
        ends = states.copy()
        taken: list[list[Any]] = [[] for _ in states]

        def record(stage: Stage) -> Stage:
            ends[stage.rows] = stage.after
            for row, control in zip(stage.rows.tolist(), stage.controls.tolist(), strict=True):
                taken[row].append(control)
            return stage

        cap = self.model.max_stages
        stages = simulate(self.model, states, streams, following(base, streams), range(1, cap + 1))
        tally = Tally(self.model, states).add(map(record, stages))
        if len(tally.rows):
            note(f"the base policy did not end within the cap of {cap:,} stages")
            tally.totals.cost[tally.rows] = np.inf
            if self.constrained:  # it may yet violate, so it must not pass for safe
                tally.totals.violation[tally.rows] = np.inf
        return self._trajectories(map(np.array, taken), ends, tally.totals)

    def join(
        self,
        state: States,
        controls: Controls,
        complete: Callable[[States], list[list[Trajectory]]],
    ) -> Iterator[Trajectory]:
        """Each control, joined to each of the trajectories that `complete` gives after it."""
        after, costs, violations, done = self._step(state.repeat(len(controls), axis=0), controls)
        ended = going = iter(list[Sequence[Trajectory]]())
        if count := int(np.count_nonzero(done)):
            ended = zip(self._trajectories([()] * count, after[done], no_costs(count)), strict=True)
            after = after[~done]
        if len(after):
            going = zip(*complete(after), strict=True)
        discount = self.model.discount
        for first, cost, violation, last in zip(
            controls[:, None], costs, violations, done.tolist(), strict=True
        ):
            for tail in next(ended if last else going):
                yield Trajectory(
                    first if last else np.concatenate([first, tail.controls]),
                    tail.end,
                    add(cost, discount * tail.cost),
                    violation + discount * tail.violation,
                    tail.refused,
                )

    def advance(self, state: States, trajectory: Trajectory) -> tuple[States, Trajectory]:
        """The state after a trajectory's first control, and the rest of it from there."""
        after, (cost,), (violation,), _ = self._step(state, trajectory.controls[:1])
        return after, Trajectory(
            trajectory.controls[1:],
            trajectory.end,
            add(trajectory.cost, -cost) / self.model.discount,
            add(trajectory.violation, -violation) / self.model.discount,
            trajectory.refused,
        )

    def _step(self, states: States, controls: Controls) -> tuple[States, Any, Any, Any]:
        w = self.model.disturbance(states, controls, np.empty((len(states), 0)))
        after, costs, done = self.model.step(states, controls, w)
        violations = [0.0] * len(states)
        if self.constrained:
            violations = self.model.stage_violation(states, after).tolist()
        return after, _numbers(costs), violations, done

    def _trajectories(self, plans: Iterable[Any], ends: States, costs: Costs) -> list[Trajectory]:
        refused = [False] * len(ends)
        if self.feasible is not None:
            refused = [not yes_or_no("feasible", self.feasible(self.solution(x))) for x in ends]
        return list(
            map(Trajectory, plans, ends, _numbers(costs.cost), costs.violation.tolist(), refused)
        )


def _numbers(costs: Any) -> list[float]:
    listed = costs.tolist()
    if any(map(math.isnan, listed)):
        raise InputError("The model gave a cost that is NaN.")
    return listed


def yes_or_no(who: str, verdict: object) -> bool:
    """A number is refused: whether 0 or -1 means yes depends on who wrote the function."""
    if not isinstance(verdict, bool | np.bool_):
        raise InputError(f"{who} must return True or False, not {reprlib.repr(verdict)}.")
    return bool(verdict)

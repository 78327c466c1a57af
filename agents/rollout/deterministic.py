"""Deterministic rollout, which compares complete trajectories in place of expected costs.

At state x, each control u gives the trajectory T(x, u): u, and then the heuristic's completion from
f(x, u). Rollout applies the first control of the best. Fortified rollout also keeps the rest of it,
the tentative trajectory, and lets that compete at the next stage.
"""

import copy
from collections.abc import Hashable, Iterator, Sequence
from functools import partial
from typing import Any, Self

import numpy as np

from ...core import checks
from ...core.agent import Decision, DeferredDecision, PolicyAgent, SearchBudget, check_time
from ...core.controls import Candidates
from ...core.discrete import DiscreteProblem, Superheuristic
from ...core.errors import InputError
from ...core.model import chunk_rows
from ...core.policy import Policy, Reads
from ...core.problems.parameters import Watch
from ...core.types import Controls, States
from .trajectory import Completer, Selection, Trajectory

TIMED_BATCH = 8  # candidates between two looks at the clock


class DeterministicRollout(PolicyAgent):
    """Rollout over the controls that `candidates` lists. `options.Rollout` makes one."""

    candidates: Candidates
    expectation = "exact"

    def improve(
        self, state: States, tentative: Trajectory, depth: int, seed: int, seen: list[Trajectory]
    ) -> Trajectory:
        """One stage, from a batch of one state. Every trajectory that is tried joins `seen`."""
        controls, legal = self.candidates(state, first=tentative.controls[:1])
        return self.select(tentative, self.trajectories(state, controls[legal], depth, seed, seen))

    def trajectories(
        self, state: States, controls: Controls, depth: int, seed: int, seen: list[Trajectory]
    ) -> Iterator[Trajectory]:
        """T(x, u) for each control and each heuristic."""
        size = (
            1 if self.select.simplified else TIMED_BATCH if self.time_limit else chunk_rows(state)
        )
        for first in range(0, len(controls), size):
            check_time()
            complete = partial(self.completions, depth=depth - 1, seed=seed)
            for trajectory in self.completer.join(state, controls[first : first + size], complete):
                seen.append(trajectory)
                yield trajectory

    def completions(self, states: States, depth: int, seed: int) -> list[list[Trajectory]]:
        """Each heuristic's trajectories. With lookahead left, rollout is itself the heuristic."""
        if depth == 0:
            return [self.completer.complete(each, states, seed) for each in self.heuristics]
        rows = states[:, None]
        return [[self.improve(x, self.unaided(x, seed), depth, seed, []) for x in rows]]

    def unaided(self, state: States, seed: int) -> Trajectory:
        """The best trajectory that the heuristics make alone."""
        first, *others = (each[0] for each in self.completions(state, 0, seed))
        return self.select.best_of(first, others)

    # The rest makes an agent of it.

    def __init__(
        self,
        completer: Completer,
        bases: Sequence[Policy],
        select: Selection,
        candidates: Candidates | None = None,
        *,
        lookahead: int = 1,
        time_limit: float | None = None,
        seed: int = 0,
    ) -> None:
        super().__init__(completer.model, seed)
        self.completer = completer
        self.bases = list(bases)
        self.base = self.bases[0]
        self.heuristics = _members(bases)
        self.select = select
        self.fortified = select.fortified
        if candidates is not None:
            self.candidates = candidates
        self.lookahead = lookahead
        self.time_limit = checks.time_limit(time_limit)
        self.reads = max(Reads.KEY, *(base.reads for base in bases))
        self._tentative: dict[Hashable, Trajectory] = {}
        """By the state that the last decision leads to. In any other, the heuristic starts anew."""
        self._watch = Watch(self.model)

    @property
    def has_memory(self) -> bool:
        return self.fortified or super().has_memory

    @property
    def random(self) -> bool:
        return self.time_limit is not None or any(base.noise_size for base in self.bases)

    def reset(self, seed: int | None = None) -> None:
        super().reset(seed)
        self._tentative = {}

    def notice_start(self, observation: Any) -> None:
        """A tentative trajectory is kept under its state, so it cannot outlast its episode."""
        if self.observer is not None:
            super().notice_start(observation)

    def choose(self, states: States, seed: int) -> Controls:
        controls = []
        tentative: dict[Hashable, Trajectory] = {}
        for state in states[:, None]:
            kept, control = self._recall(state)
            if not self._must_search(kept, control):
                controls.append(control)
                continue
            best, _ = self._search(state, kept, control is not None, seed)
            controls.append(best.controls[0])
            tentative |= self._keep(state, best)
        self._tentative = tentative
        return np.array(controls)

    def explain(self, state: States, seed: int) -> Decision:
        kept, control = self._recall(state)
        if not self._must_search(kept, control):
            return DeferredDecision.of(self.as_action(control), partial(self._reason, state, seed))
        with SearchBudget() as budget:
            best, compared = self._search(state, kept, control is not None, seed)
        self._tentative = self._keep(state, best)
        return self._decision(state, best, compared, budget.notes)

    def exact(self) -> Self:
        self.refuse_time_limit()
        twin = copy.copy(self)
        twin.bases = [base.exact() for base in self.bases]
        twin.heuristics = _members(twin.bases)
        return twin

    def as_policy(self) -> Policy:
        return self.ranked_by(self.base)

    def _search(
        self, state: States, kept: Trajectory | None, forced: bool, seed: int
    ) -> tuple[Trajectory, list[Trajectory]]:
        """The best trajectory, and those that it was compared with.

        The lookahead grows by steps. So a tie goes to the control that is best with a shorter one,
        and when time runs out there is a best so far.
        """
        if kept is not None and forced:
            return kept, [kept]
        best = tentative = kept or self.unaided(state, seed)
        if not len(tentative.controls):
            raise InputError("The episode has ended, so there is nothing to decide.")
        seen: list[Trajectory] = []
        finished = False
        with SearchBudget(self.time_limit):
            for depth in range(1, self.lookahead + 1):
                best = self.improve(state, best, depth, seed, seen)
            finished = True
        if not finished:
            best = self.select.best_of(tentative, seen)
        return best, [tentative, *seen] if self.fortified or not seen else seen

    def _recall(self, state: States) -> tuple[Trajectory | None, Controls | None]:
        """The tentative trajectory if one was kept, and the legal control if there is only one."""
        if self.fortified and self._watch.changed():
            self._tentative = {}
        kept = self._tentative.get(self.model.key(state)[0]) if self._tentative else None
        return kept, self.model.control_set.listed().only_control(self.model.legal(state))

    def _must_search(self, kept: Trajectory | None, only_control: Controls | None) -> bool:
        """Even one control needs a trajectory, if one is being kept or `feasible` must judge it."""
        return only_control is None or kept is not None or self.completer.feasible is not None

    def _keep(self, state: States, best: Trajectory) -> dict[Hashable, Trajectory]:
        if not (self.fortified and len(best.controls) > 1 and best.cost < np.inf):
            return {}
        after, rest = self.completer.advance(state, best)
        self._watch.excuse()
        return {self.model.key(after)[0]: rest}

    def _reason(self, state: States, seed: int) -> Decision:
        with SearchBudget() as budget:
            best, compared = self._search(state, None, True, seed)
        return self._decision(state, best, compared, budget.notes)

    def _decision(
        self, state: States, best: Trajectory, compared: list[Trajectory], notes: set[str]
    ) -> Decision:
        """Each first control, with the cost of its cheapest feasible trajectory, or infinity."""
        so_far = 0.0  # a discrete problem's state holds the violation of the choices made
        if self.completer.constrained and isinstance(self.model.unwrapped, DiscreteProblem):
            so_far = self.model.violation(state)[0]
        if best.excess or so_far:
            last = len(best.controls) == 1
            notes.add("no feasible solution " + ("was found" if last else "had been found yet"))
        firsts = np.array([each.controls[0] for each in compared], np.int64)
        least: dict[Hashable, tuple[float, float]] = {}
        for first, each in zip(firsts.tolist(), compared, strict=True):
            key = tuple(first) if firsts.ndim > 1 else first
            score = so_far + each.excess, each.cost
            if key not in least or score < least[key]:
                least[key] = score
        return Decision(
            action=self.as_action(best.controls[0]),
            base_action=self.as_action(firsts[0]),
            controls=np.array(list(least)),
            q_factors=np.array([np.inf if excess else cost for excess, cost in least.values()]),
            std_errors=np.zeros(len(least)),
            notes=tuple(sorted(notes)),
            violations=np.array([excess for excess, _ in least.values()], float),
        )


class DeterministicMultiagentRollout(DeterministicRollout):
    """Each component of the control in turn takes its best value."""

    optimize_order = False
    """Whether all components that are left bid for each turn."""

    def improve(
        self, state: States, tentative: Trajectory, depth: int, seed: int, seen: list[Trajectory]
    ) -> Trajectory:
        start = self.model.control_set.listed().start
        moves = np.argwhere(self.model.legal(state)[0])  # rows of (component, choice)
        own = self.trajectories(state, tentative.controls[:1], depth, seed, seen)
        best = self.select(tentative, own)
        while len(moves):
            bidding = moves if self.optimize_order else moves[moves[:, 0] == moves[0, 0]]
            components, choices = bidding.T
            control = best.controls[0]
            varied = control[None].repeat(len(bidding), axis=0)
            varied[np.arange(len(bidding)), components] = choices + start[components]
            others = varied[(varied != control).any(axis=1)]
            best = self.select.best_of(best, self.trajectories(state, others, depth, seed, seen))
            changed = np.flatnonzero(best.controls[0] != control)
            moves = moves[~np.isin(moves[:, 0], changed if len(changed) else components)]
        return best


def _members(policies: Sequence[Policy]) -> list[Policy]:
    """With each superheuristic's members in its place, so that an expert can judge them all."""
    groups = (_members(x.members) if isinstance(x, Superheuristic) else [x] for x in policies)
    return [policy for group in groups for policy in group]

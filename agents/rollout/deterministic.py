"""Deterministic rollout, which compares complete trajectories in place of expected costs."""

from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from ...core.agent import Decision
from ...core.batches import chunk_rows, row_keys
from ...core.deliberation import Deliberation, check_time, note
from ...core.errors import InputError
from ...core.spaces import as_action
from ...core.types import Controls, Floats, Mask, States
from .completion import Completion, Rules
from .contract import Search
from .multiagent import OneAtATime
from .search import Listing
from .trajectory import Selection, Trajectory


@dataclass(frozen=True, eq=False)
class Improver:
    """One stage of rollout, from a batch of one state."""

    rules: Rules
    heuristics: Sequence[Completion]
    select: Selection
    search: Search
    batch: int | None
    """How many candidates are completed together; None for as many as fit in memory."""

    def heuristic(self, state: States, seed: int) -> Trajectory:
        """The best trajectory that the heuristics make unaided."""
        first, *others = (each(state, seed)[0] for each in self.heuristics)
        return self.select.best_of(first, others)

    def improve(
        self, state: States, tentative: Trajectory, seed: int, seen: list[Trajectory]
    ) -> Trajectory:
        """The next tentative trajectory. Every candidate is added to `seen`."""
        if isinstance(self.search, Listing):
            listed, legal = self.search.listed(state)
            others = _other_than(tentative.controls[0], listed[0, legal[0]])
            controls = np.concatenate([tentative.controls[:1], others])
            return self.select(tentative, self._candidates(state, controls, seed, seen))
        return self._one_at_a_time(state, tentative, seed, seen)

    def deeper(self) -> "Improver":
        """One more step of lookahead: this stage becomes the heuristic of the one before it."""
        return replace(self, heuristics=[self._as_heuristic])

    def _as_heuristic(self, states: States, seed: int) -> list[Trajectory]:
        return [self.improve(x, self.heuristic(x, seed), seed, []) for x in states[:, None]]

    def _one_at_a_time(
        self, state: States, tentative: Trajectory, seed: int, seen: list[Trajectory]
    ) -> Trajectory:
        """Each component in turn takes its best value. In the optimised order, all bid for it."""
        assert isinstance(self.search, OneAtATime)
        moves = np.argwhere(self.rules.model.legal(state)[0])  # rows of (component, value)
        best = self.select(tentative, self._candidates(state, tentative.controls[:1], seed, seen))
        while len(moves):
            bidding = moves if self.search.optimize_order else moves[moves[:, 0] == moves[0, 0]]
            control = best.controls[0]
            varied = control[None].repeat(len(bidding), axis=0)
            varied[np.arange(len(bidding)), bidding[:, 0]] = bidding[:, 1]
            candidates = self._candidates(state, _other_than(control, varied), seed, seen)
            best = self.select.best_of(best, candidates)
            changed = np.flatnonzero(best.controls[0] != control)
            moves = moves[~np.isin(moves[:, 0], changed if len(changed) else bidding[:, 0])]
        return best

    def _candidates(
        self, state: States, controls: Controls, seed: int, seen: list[Trajectory]
    ) -> Iterator[Trajectory]:
        """T(x, u): each control, joined to each heuristic's completion from where it leads."""
        discount = self.rules.model.discount
        size = self.batch or chunk_rows(state)
        for first in range(0, len(controls), size):
            check_time()
            part = controls[first : first + size]
            after, costs, done = self.rules.step(state.repeat(len(part), axis=0), part)
            rows = zip(part[:, None], costs.tolist(), self._tails(after, done, seed), strict=True)
            for u, cost, tails in rows:
                for tail, end, rest, violation in tails:
                    joined = np.concatenate([u, tail]) if len(tail) else u
                    seen.append(Trajectory(joined, end, cost + discount * rest, violation))
                    yield seen[-1]

    def _tails(self, states: States, done: Mask, seed: int) -> Iterator[Sequence[Trajectory]]:
        """Every heuristic's trajectory from each state; an empty one if the episode is over."""
        if not np.count_nonzero(done):
            return zip(*(heuristic(states, seed) for heuristic in self.heuristics), strict=True)
        count = np.count_nonzero(done)
        going = ~done
        ended = iter(self.rules.trajectories([()] * count, states[done], np.zeros(count)))
        tails = self._tails(states[going], done[going], seed) if going.any() else iter(())
        return ([next(ended)] if last else next(tails) for last in done)


@dataclass(eq=False)
class DeterministicRollout:
    """Carries each episode's tentative trajectory from one decision to the next."""

    improver: Improver
    lookahead: int
    _tentative: dict[Hashable, Trajectory] = field(default_factory=dict)
    """By the state that the last decision leads to. In any other, the heuristic starts afresh."""

    def forget(self) -> None:
        self._tentative = {}

    def choose(self, states: States, seed: int) -> Controls:
        rows = states[:, None]
        improver = self._improvers()[-1]
        chosen = [improver.improve(state, self._recall(state, seed), seed, []) for state in rows]
        return self._commit(states, chosen)

    def decide(self, state: States, seed: int, time_limit: float | None) -> Decision:
        """Against a clock, the lookahead grows by steps, and the best found in time is taken."""
        seen: list[Trajectory] = []
        improvers = self._improvers()
        finished = False
        with Deliberation() as whole:
            best = tentative = self._recall(state, seed)
            with Deliberation(time_limit) as timed:
                for improver in improvers if time_limit else improvers[-1:]:
                    best = improver.improve(state, best, seed, seen)
                finished = True
            if not finished:
                best = self.improver.select.best_of(tentative, seen)
            if best.violation:
                last = len(best.controls) == 1
                note("no feasible solution " + ("was found" if last else "had been found yet"))
        compared = [tentative, *seen] if self.improver.select.fortified or not seen else seen
        controls, q_factors = _q_factors(compared)
        space = self.improver.rules.model.control_space
        notes = whole.notes | timed.notes
        return Decision(
            action=as_action(space, self._commit(state, [best])[0]),
            base_action=as_action(space, controls[0]),
            controls=controls,
            q_factors=q_factors,
            std_errors=np.zeros(len(controls)),
            notes=tuple(sorted(notes)),
        )

    def _improvers(self) -> list[Improver]:
        """With a lookahead of 1, 2, …."""
        improvers = [self.improver]
        while len(improvers) < self.lookahead:
            improvers.append(improvers[-1].deeper())
        return improvers

    def _recall(self, state: States, seed: int) -> Trajectory:
        key = self.improver.rules.model.key(state)[0]
        tentative = self._tentative.get(key) or self.improver.heuristic(state, seed)
        if not len(tentative.controls):
            raise InputError("The episode has ended, so there is nothing to decide.")
        return tentative

    def _commit(self, states: States, chosen: list[Trajectory]) -> Controls:
        """The first control of each trajectory. If fortified, the rest is kept."""
        rules = self.improver.rules
        controls = np.array([each.controls[0] for each in chosen])
        if self.improver.select.fortified:
            after, costs, _ = rules.step(states, controls)
            self._tentative = {
                key: Trajectory(plan[1:], end, (total - cost) / rules.model.discount, violation)
                for key, cost, (plan, end, total, violation) in zip(
                    rules.model.key(after), costs.tolist(), chosen, strict=True
                )
                if len(plan) > 1 and total < np.inf
            }
        return controls


def _other_than(control: Controls, controls: Controls) -> Controls:
    differs = controls != control
    return controls[differs.any(axis=1) if differs.ndim > 1 else differs]


def _q_factors(trajectories: list[Trajectory]) -> tuple[Controls, Floats]:
    """Each first control, with the cost of its cheapest feasible trajectory, or else infinity."""
    firsts = np.array([each.controls[0] for each in trajectories], np.int64)
    rows: dict[Hashable, int] = {}
    least = [np.inf] * len(firsts)
    for row, (key, trajectory) in enumerate(zip(row_keys(firsts), trajectories, strict=True)):
        first = rows.setdefault(key, row)
        if not trajectory.violation:
            least[first] = min(least[first], trajectory.cost)
    return firsts.take(list(rows.values()), 0), np.array([least[row] for row in rows.values()])

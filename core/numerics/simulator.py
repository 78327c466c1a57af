"""The one simulator. Whatever plays a trajectory forward does so through `simulate`.

`Tally` adds up its costs, Σ αᵏ gₖ, and `Simulator` puts the two together for a base policy.
"""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from ..agent import check_time, current_budget, note
from ..discrete import DiscreteProblem, Heuristic, Plans
from ..model import NEGLIGIBLE, Model, Played, SimulationLoop, Simulations, chunks
from ..policy import NO_NOISE, Policy, Reads
from ..types import Controls, Floats, Ints, Key, Mask, States, Streams, Value
from . import noise
from .costs import Costs, CostToGo, add_at, least, no_costs

OVERTIME = 10  # times `max_stages`, for which a simulation that looks cheap may go on
ONE = np.ones(1)

Controller: TypeAlias = Callable[[int, States, Ints], Controls]
"""Gives the controls at a stage, for the states of those rows of the batch that still run."""


class Stage(NamedTuple):
    """One stage of the simulations that were still running."""

    rows: Ints
    states: States
    controls: Controls
    after: States
    costs: Floats
    violations: Floats | None
    """None if the model has no constraints."""
    done: Mask


def simulate(
    model: Model, states: States, streams: Streams, controller: Controller, stages: range
) -> Iterator[Stage]:
    """x' = f(x, u, w), for all rows side by side, until each has ended or the stages are over.

    Rows with the same stream meet the same random numbers.
    """
    constrained = model.has("violation")
    rows = np.arange(len(states))
    for stage in stages:
        check_time()
        controls = controller(stage, states, rows)
        w = model.disturbance(states, controls, noise.draw(streams, stage, model.noise_size))
        after, costs, done = model.step(states, controls, w)
        violations = model.stage_violation(states, after) if constrained else None
        yield Stage(rows, states, controls, after, costs, violations, done)
        states = after
        if np.count_nonzero(done):
            going = np.flatnonzero(~done)
            if not len(going):
                return
            states = states.take(going, axis=0)
            streams = streams[going]
            rows = rows[going]


def following(policy: Policy, streams: Streams) -> Controller:
    """The controller that follows a policy. A random one draws apart from the disturbances."""

    def controller(stage: int, states: States, rows: Ints) -> Controls:
        if not policy.noise_size:
            return policy.controls(states, NO_NOISE)
        return policy.controls(states, noise.draw(~streams[rows], stage, policy.noise_size))

    return controller


class Tally:
    """Adds up the discounted costs of simulations, and keeps those that have not ended."""

    def __init__(self, model: Model, states: States, count: int | None = None) -> None:
        count = len(states) if count is None else count
        self.discount = model.discount
        self.totals = no_costs(count)
        self.weight = np.ones(1)
        self.rows: Ints = np.arange(count)
        self.states = states

    def add(self, stages: Iterator[Stage]) -> "Tally":
        """`stages` simulate `self.states`."""
        stage = None
        renumbered = len(self.rows) < len(self.totals.cost)
        for stage in stages:
            rows = self.rows[stage.rows] if renumbered else stage.rows
            add_at(self.totals.cost, rows, self.weight, stage.costs)
            if stage.violations is not None:
                add_at(self.totals.violation, rows, self.weight, stage.violations)
            if self.discount < 1:
                self.weight *= self.discount
                if self.weight[0] < NEGLIGIBLE:
                    stage = stage._replace(done=np.ones(len(rows), bool))
                    break
        if stage is not None:
            going = ~stage.done
            self.rows = rows[going]
            self.states = stage.after[going]
        return self

    def add_played(self, played: Played, stages: int) -> "Tally":
        """The same, from a model's own loop."""
        add_at(self.totals.cost, self.rows, ONE, played.costs.ravel())
        if played.violations is not None:
            add_at(self.totals.violation, self.rows, ONE, played.violations.ravel())
        self.weight *= self.discount**stages
        self.rows = self.rows[played.rows]
        self.states = played.ends
        return self

    def keep(self, which: Mask) -> None:
        """Go on with only some of the simulations that have not ended."""
        self.rows = self.rows[which]
        self.states = self.states[which]

    def close(self, terminal: CostToGo | Value | None) -> Costs:
        """The totals, with a terminal value for the simulations that have not ended."""
        if terminal is not None and len(self.rows):
            values = terminal(self.states)
            later = values if isinstance(values, Costs) else [values]
            for total, value in zip(self.totals, later, strict=False):
                add_at(total, self.rows, self.weight, value)
        return self.totals


def follow_plans(model: Model, states: States, plans: Plans) -> tuple[States, Costs, Mask]:
    """Where a deterministic model's plans lead, what they cost, and which of them end it."""
    if (problem := model.as_a(DiscreteProblem)) is not None:
        ends, costs, done = problem.play(states, plans)
        constrained = model.has("violation")
        violations = model.stage_violation(states, ends) if constrained else np.zeros(len(ends))
        return ends, Costs(costs, violations), done
    streams = np.zeros(len(states), np.uint64)
    lengths = np.count_nonzero(plans >= 0, axis=1)
    ends = states.copy()
    done = np.zeros(len(states), bool)

    def controller(stage: int, _: States, rows: Ints) -> Controls:
        return plans[rows, stage].clip(0)

    stages = list(simulate(model, states, streams, controller, range(lengths.max())))
    for number, stage in enumerate(stages):
        ends[stage.rows] = stage.after
        done[stage.rows] = stage.done & (number < lengths[stage.rows])
    return ends, Tally(model, states).add(iter(stages)).totals, done


@dataclass(frozen=True)
class Simulator:
    """The cost of what follows a control.

    That is each of `next_policies` for one stage, `base` for `horizon` stages or to the end, and
    then `terminal`. A model's own loop runs on up to `threads` threads.
    """

    model: Model
    base: Policy
    horizon: int | None = None
    terminal: CostToGo | Value | None = None
    threads: int = 1
    next_policies: tuple[Callable[[States], Controls], ...] = ()

    @cached_property
    def random(self) -> bool:
        """Whether two simulations of one control can differ."""
        return bool(self.model.noise_size or (self.base.noise_size and self.horizon != 0))

    @cached_property
    def key(self) -> Key:
        """The key under which states have the same future."""
        reads = self.base.reads
        return self.model.key_for(reads if self.terminal is None else max(reads, Reads.KEY))

    def base_controls(self, states: States, seed: int) -> Controls:
        size = self.base.noise_size
        return self.base.controls(
            states, noise.for_policy(seed, len(states), size) if size else NO_NOISE
        )

    def costs(self, states: States, controls: Controls, streams: Streams) -> Costs:
        """Of each state and first control: the cost on each stream, and the mean violation."""
        costs, violations = self._play(states, controls, streams[None])
        means = np.zeros(len(states)) if violations is None else violations.mean(axis=1)
        return Costs(costs, means)

    def cost_to_go(self, states: States, streams: Streams) -> Costs:
        """One simulation from each state, with no first control: a sample of J̃."""
        if not isinstance(self.base, Heuristic) or self.horizon is not None or self.next_policies:
            cost, violation = self._play(states, None, streams[:, None])
            violation = np.zeros(cost.shape) if violation is None else violation
            return Costs(cost[:, 0], violation[:, 0])
        totals = no_costs(len(states))
        for part in chunks(states):
            check_time()
            _, costs, done = follow_plans(
                self.model, states[part], self.base.complete(states[part])
            )
            self.base.check_complete(done)
            totals.cost[part], totals.violation[part] = costs
        return totals

    def best_streams(self, states: States, streams: Streams) -> Streams:
        """For each state, the stream on which a random base policy does best from it."""
        best = []
        for part in chunks(states, len(streams)):
            costs, violations = self._play(states[part], None, streams[None])
            violations = np.zeros(costs.shape) if violations is None else violations
            best.append(least(costs, np.ascontiguousarray(violations)).argmax(axis=1))
        return streams[np.concatenate(best)]

    def recorded(self, states: States, streams: Streams) -> Played | None:
        """`cost_to_go` with its controls and last states, if the model's own loop keeps those."""
        stages = range(1, self._stages + 1)
        asked = Simulations(states, None, streams[:, None], stages, 1.0, True, 1, True)
        return None if self._own_loop is None else self._own_loop(asked)

    def _play(
        self, states: States, firsts: Controls | None, streams: Streams
    ) -> tuple[Floats, Floats | None]:
        """Σ αᵏ gₖ and the terminal value, and the same of the violation: (batch, streams)."""
        check_time()
        first_stage = 1 if firsts is None else 0  # stage 0 is that of the control being tried
        stages = range(first_stage, self._stages)
        played = None if self.next_policies else self._loop(states, firsts, streams, stages, 1.0)
        if played is not None and not len(played.rows):
            if self.horizon is None:
                record_endings(played.costs)
            return played.costs, played.violations

        shape = len(states), streams.shape[1]
        streams = np.broadcast_to(streams, shape).ravel()
        if played is not None:
            tally = Tally(self.model, played.ends, len(streams)).add_played(played, len(stages))
        else:
            firsts = None if firsts is None else firsts.repeat(shape[1], axis=0)
            tally = self._step_through(states.repeat(shape[1], axis=0), firsts, streams, stages)
        if self.horizon is None:
            self._settle_unfinished(tally, streams)
        costs, violations = tally.close(self.terminal)
        return costs.reshape(shape), violations.reshape(shape)

    def _step_through(
        self, states: States, firsts: Controls | None, streams: Streams, stages: range
    ) -> Tally:
        """One simulation for each row: the stages of the lookahead, and then the base policy's."""

        def controller(stage: int, states: States, rows: Ints) -> Controls:
            return (
                firsts
                if firsts is not None and not stage
                else self.next_policies[stage - 1](states)
            )

        lookahead = range(stages.start, min(stages.stop, 1 + len(self.next_policies)))
        tally = Tally(self.model, states)
        tally.add(simulate(self.model, states, streams, controller, lookahead))
        rest = stages[len(lookahead) :]
        if not (rest and len(tally.rows)):
            return tally
        streams = streams[tally.rows]
        if self.next_policies:
            played = self._loop(tally.states, None, streams[:, None], rest, tally.weight[0])
            if played is not None:
                return tally.add_played(played, len(rest))
        base = following(self.base, streams)
        return tally.add(simulate(self.model, tally.states, streams, base, rest))

    def _loop(
        self,
        states: States,
        firsts: Controls | None,
        streams: Streams,
        stages: range,
        weight: float,
    ) -> Played | None:
        """By the model's own loop, if it has one that covers these simulations."""
        if self._own_loop is None or not (stages and len(states)):
            return None
        keeps_ends = self.horizon is None or self.terminal is not None
        return self._own_loop(
            Simulations(states, firsts, streams, stages, weight, keeps_ends, self.threads)
        )

    def _settle_unfinished(self, tally: Tally, streams: Streams) -> None:
        """A simulation that reaches the cap must not beat one that ended, by what it left out.

        So while it may be the better, it plays on. If it still does not end, it is charged as much
        as the costliest that did, unless it has gone on gaining. Where none has ended, all play on,
        unless the problem seems to have no end.
        """
        costs = tally.totals.cost
        ceiling = record_endings(np.delete(costs, tally.rows) if len(tally.rows) else costs)
        if not len(tally.rows):
            return
        constrained = self.model.has("violation")
        plays_on = (costs[tally.rows] < ceiling) | (constrained and ceiling > -math.inf)
        plays_on |= ceiling == -math.inf and self._ends_in_overtime
        stopped = tally.rows[~plays_on]
        cheapest = -math.inf if constrained and len(stopped) else math.inf
        if plays_on.any():
            before = costs.copy()
            tally.keep(plays_on)
            self._play_overtime(tally, streams)
            not_gaining = tally.rows[costs[tally.rows] >= before[tally.rows]]
            costs[not_gaining] = np.maximum(costs[not_gaining], ceiling)
            stopped = np.concatenate([stopped, not_gaining])
        if len(stopped) or (plays_on.any() and len(tally.rows)):
            note(f"simulations were stopped at the cap of {self.model.max_stages:,} stages")
        if (budget := current_budget.get()) is not None:
            budget.cheapest_stop = costs[stopped].min(initial=min(cheapest, budget.cheapest_stop))

    def _play_overtime(self, tally: Tally, streams: Streams) -> None:
        """One that comes back to its state at the cap, at no cost, idles for ever: it is done."""
        at_cap = dict(zip(tally.rows.tolist(), self.key(tally.states), strict=True))
        before = np.array(tally.totals)
        cap = self.model.max_stages
        for stage in range(cap, OVERTIME * cap):
            running = streams[tally.rows]
            base = following(self.base, running)
            tally.add(simulate(self.model, tally.states, running, base, range(stage, stage + 1)))
            if len(tally.rows) and stage < 2 * cap:
                keys = zip(tally.rows.tolist(), self.key(tally.states), strict=True)
                returned = np.array([key == at_cap[row] for row, key in keys])
                free = (np.array(tally.totals) == before).all(axis=0)[tally.rows]
                tally.keep(~(returned & free))
            if not len(tally.rows):
                return

    @property
    def _stages(self) -> int:
        if self.horizon is None:
            return self.model.max_stages
        return 1 + len(self.next_policies) + self.horizon

    @cached_property
    def _ends_in_overtime(self) -> bool:
        """Whether an episode of the base policy ends before overtime does."""
        start = self.model.initial(np.random.default_rng(0), 1)
        stream = noise.streams(0, 0, 1)
        stages = range(1, OVERTIME * self.model.max_stages)
        played = self._loop(start, None, stream[None], stages, 1.0)
        if played is not None:
            return not len(played.rows)
        base = following(self.base, stream)
        return not len(
            Tally(self.model, start).add(simulate(self.model, start, stream, base, stages)).rows
        )

    @cached_property
    def _own_loop(self) -> SimulationLoop | None:
        return self.model.simulation_loop(self.base)

    def __getstate__(self) -> dict[str, Any]:
        return {name: each for name, each in vars(self).items() if name != "_own_loop"}


def record_endings(costs: Floats) -> float:
    """Tell the decision in progress what simulations cost that ended. Returns the most so far."""
    costs = np.asarray(costs, np.float64)
    costliest = float(costs.max(initial=-math.inf))
    if costliest == math.inf:
        costliest = float(costs[costs < math.inf].max(initial=-math.inf))
    return record_ending(costliest)


def record_ending(costliest: float) -> float:
    """The same, of one finite cost."""
    if (budget := current_budget.get()) is not None:
        budget.costliest_ending = costliest = max(costliest, budget.costliest_ending)
    return costliest

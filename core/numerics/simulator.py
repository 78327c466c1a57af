"""The one simulator. Whatever plays a trajectory forward does so through `simulate`.

`Tally` adds up its costs, Σ αᵏ gₖ, and `Simulator` puts the two together for a base policy.
"""

import functools
import math
import os
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cached_property, partial
from typing import NamedTuple, TypeAlias

import numba
import numpy as np

from ..agent import check_time, current_budget, note
from ..discrete import DiscreteProblem, Heuristic, Plans
from ..model import NEGLIGIBLE, CompiledSimulation, Model, chunks
from ..policy import NO_NOISE, Policy, Reads
from ..types import Controls, Floats, Ints, Key, Mask, States, Streams, Value
from . import noise
from .costs import Costs, CostToGo, add_at, no_costs

OVERTIME = 10  # times `max_stages`, for which a simulation that looks cheap may go on
THREAD_WORK = 50_000  # simulations times state size, below which a thread costs more than it saves
GRAIN = 128  # streams are dealt to threads in multiples of this, to keep vector code full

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

    def __init__(self, model: Model, states: States) -> None:
        self.discount = model.discount
        self.totals = no_costs(len(states))
        self.weight = np.ones(1)
        self.rows: Ints = np.arange(len(states))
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
    then `terminal`. A model's compiled loop runs on up to `threads` threads.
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
        check_time()
        if self._compiled is not None:
            threads = self.threads if states.size * len(streams) >= THREAD_WORK else 1
            run = self._compiled if threads == 1 else partial(_share_out, self._compiled, threads)
            costs, unfinished = run(states, controls, streams, self._stages)
            if not unfinished or self.horizon is not None:
                return Costs(costs, np.zeros(len(states)))
        count = len(streams)
        firsts = controls.repeat(count, axis=0)
        totals = self._play(states.repeat(count, axis=0), firsts, np.tile(streams, len(states)))
        violations = totals.violation.reshape(-1, count).sum(axis=1) / count
        return Costs(totals.cost.reshape(-1, count), violations)

    def cost_to_go(self, states: States, streams: Streams) -> Costs:
        """One simulation from each state, with no first control: a sample of J̃."""
        if not isinstance(self.base, Heuristic) or self.horizon is not None or self.next_policies:
            return self._play(states, None, streams)
        totals = no_costs(len(states))
        for part in chunks(states):
            check_time()
            _, costs, done = follow_plans(
                self.model, states[part], self.base.complete(states[part])
            )
            self.base.check_complete(done)
            totals.cost[part], totals.violation[part] = costs
        return totals

    def _play(self, states: States, firsts: Controls | None, streams: Streams) -> Costs:
        """One simulation for each row: Σ αᵏ gₖ, and the terminal value."""
        base = following(self.base, streams)

        def controller(stage: int, states: States, rows: Ints) -> Controls:
            if stage == 0 and firsts is not None:
                return firsts
            if stage <= len(self.next_policies):
                return self.next_policies[stage - 1](states)
            return base(stage, states, rows)

        first_stage = 1 if firsts is None else 0  # stage 0 is that of the control being tried
        stages = range(first_stage, self._stages)
        tally = Tally(self.model, states)
        tally.add(simulate(self.model, states, streams, controller, stages))
        if self.horizon is None:
            self._settle_unfinished(tally, streams)
        return tally.close(self.terminal)

    def _settle_unfinished(self, tally: Tally, streams: Streams) -> None:
        """A simulation that reaches the cap must not beat one that ended, by what it left out.

        So while it may be the better, it plays on. If it still does not end, it is charged as much
        as the costliest that did, unless it has gone on gaining.
        """
        costs = tally.totals.cost
        ceiling = record_endings(np.delete(costs, tally.rows) if len(tally.rows) else costs)
        if not len(tally.rows):
            return
        constrained = self.model.has("violation")
        plays_on = (costs[tally.rows] < ceiling) | (constrained and ceiling > -math.inf)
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

    @cached_property
    def _stages(self) -> int:
        if self.horizon is None:
            return self.model.max_stages
        return 1 + len(self.next_policies) + self.horizon

    @cached_property
    def _compiled(self) -> CompiledSimulation | None:
        """The model's own loop, where it covers the whole simulation."""
        if self.next_policies or self.terminal is not None or self.model.has("violation"):
            return None
        return self.model.compiled_simulation(self.base)


def record_endings(costs: Floats) -> float:
    """Tell the decision in progress what simulations cost that ended. Returns the most so far."""
    costs = np.asarray(costs, np.float64)
    costliest = float(costs.max(initial=-math.inf))
    if costliest == math.inf:
        costliest = float(costs[costs < math.inf].max(initial=-math.inf))
    if (budget := current_budget.get()) is not None:
        budget.costliest_ending = costliest = max(costliest, budget.costliest_ending)
    return costliest


def default_threads() -> int:
    """The cores available, or NUMBA_NUM_THREADS, which joblib sets in its workers."""
    return int(numba.config.NUMBA_NUM_THREADS)


def _share_out(
    compiled: CompiledSimulation,
    threads: int,
    states: States,
    controls: Controls,
    streams: Streams,
    stages: int,
) -> tuple[Floats, int]:
    """What one call of `compiled` would return. Splits the streams, or if few, the rows."""
    if by_stream := len(streams) >= 2 * GRAIN:
        size = -(-len(streams) // (threads * GRAIN)) * GRAIN
        shares = [(states, controls, streams[i : i + size]) for i in range(0, len(streams), size)]
    else:
        size = -(-len(states) // threads)
        firsts = range(0, len(states), size)
        shares = [(states[i : i + size], controls[i : i + size], streams) for i in firsts]
    pool = _pool(os.getpid(), threads)
    others = [pool.submit(compiled, *share, stages) for share in shares[1:]]
    results = [compiled(*shares[0], stages), *(other.result() for other in others)]
    costs, unfinished = zip(*results, strict=True)
    return np.concatenate(costs, axis=int(by_stream)), sum(unfinished)


@functools.cache
def _pool(process: int, threads: int) -> ThreadPoolExecutor:
    """One for each process, because a forked child inherits a pool but not its threads."""
    return ThreadPoolExecutor(threads - 1)

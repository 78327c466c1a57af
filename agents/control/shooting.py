"""MPC by sampling: simulate many sequences of controls, and move the plan towards the good ones."""

from abc import abstractmethod
from collections.abc import Iterator
from typing import Any

import numpy as np

from ...core import checks
from ...core.agent import Agent, Plan
from ...core.controls import ContinuousControls
from ...core.errors import InputError
from ...core.model import Model
from ...core.numerics import noise
from ...core.numerics.average_cost import check_criterion
from ...core.numerics.costs import Costs, least, ranked, shown
from ...core.numerics.simulator import Stage, Tally, simulate
from ...core.problems.wrappers import CertaintyEquivalent
from ...core.types import Controls, Floats, Ints, States, Value

MAX_ENTRIES = 50_000_000  # samples · simulations · lookahead · controls
HELD_SHARE = 0.1  # of the samples repeat one step at each stage they move, to find a steady control


class Shooting(Agent):
    """What `Cem` and `Mppi` share. They differ only in how the costs move the plan."""

    def __init__(
        self,
        model: Model,
        lookahead: int,
        samples: int,
        iterations: int,
        spread: float,
        terminal: str | Value | None,
        simulations: int | None,
        seed: int,
    ) -> None:
        super().__init__(model, seed)
        if not isinstance(box := model.control_set, ContinuousControls):
            raise InputError(
                f"{type(self).__name__.lower()} needs continuous controls. Use rollout."
            )
        check_criterion(model)
        self._box = box
        nominal = simulations is None and model.has("nominal")
        self._planning = CertaintyEquivalent(model) if nominal else model
        simulations = checks.integer("simulations", 8 if simulations is None else simulations, 1)
        self.simulations = simulations if self._planning.noise_size else 1
        self.lookahead = checks.integer("lookahead", lookahead, 1, 10_000)
        room = MAX_ENTRIES // (self.simulations * self.lookahead * len(self._box.low))
        self.samples = checks.integer("samples", samples, 2, room)
        self.iterations = checks.integer("iterations", iterations, 1, 10_000)
        self.spread = checks.number("spread", spread, 1e-9, 1e9) * model.control_scale()
        self._sizes = _step_sizes(self.samples, self.lookahead)
        self.terminal = None if terminal is None else model.value(terminal)
        self._plan: Floats | None = None

    def reset(self, seed: int | None = None) -> None:
        super().reset(seed)
        self._plan = None

    def decide(self, observation: Any) -> Plan:
        state = self.perceive(observation)
        seed = self.next_seed()
        rng = np.random.default_rng(seed)
        shape = self.lookahead, len(self._box.low)
        mean = self._box.clip(np.zeros(shape)) if self._plan is None else self._plan
        spread = np.broadcast_to(self.spread, shape)
        best = mean
        held = np.flatnonzero(rng.random(self.samples) < HELD_SHARE)
        sizes = self._sizes.copy()
        if self._plan is not None:
            # Held steps move every stage, so that a warm start can leave a local minimum.
            sizes[held] = sizes[held, :1]

        for _ in range(self.iterations):
            steps = rng.standard_normal((self.samples, *shape))
            steps[held] = steps[held, :1]
            sequences = mean + spread * (sizes * steps)
            sequences[0] = mean
            sequences[1] = best
            sequences = self._box.playable(sequences)
            costs = self._costs(state, self._play(state, sequences, seed), len(sequences))
            best = sequences[_best(costs)]
            mean, spread = self._refit(sequences, costs, spread)

        finalists = self._box.playable(np.array([mean, best]))
        stages = list(self._play(state, finalists, seed))
        costs = self._costs(state, iter(stages), len(finalists))
        pick = _best(costs)
        plan = finalists[pick]
        self._plan = np.concatenate([plan[1:], plan[-1:]])
        row = pick * self.simulations
        feasible = not costs.violation[pick]
        return Plan(
            self.as_action(plan[0]),
            notes=()
            if feasible
            else ("no plan kept every constraint, so the violation was minimised",),
            control=plan[0].copy(),
            planned_controls=plan,
            trajectory=np.concatenate([state, *(each.after[each.rows == row] for each in stages)]),
            feasible=feasible,
        )

    def _play(self, state: States, sequences: Floats, seed: int) -> Iterator[Stage]:
        """Simulate each sequence several times, on common random numbers."""
        by_stage = sequences.swapaxes(0, 1).repeat(self.simulations, axis=1)
        count = by_stage.shape[1]

        def controller(stage: int, states: States, rows: Ints) -> Controls:
            return by_stage[stage] if len(rows) == count else by_stage[stage, rows]

        streams = np.tile(noise.streams(seed, 0, self.simulations), len(sequences))
        starts = state.repeat(count, axis=0)
        return simulate(self._planning, starts, streams, controller, range(self.lookahead))

    def _costs(self, state: States, stages: Iterator[Stage], count: int) -> Costs:
        """The mean of each of `count` sequences."""
        tally = Tally(self._planning, state.repeat(count * self.simulations, axis=0))
        totals = tally.add(stages).close(self.terminal)
        if self.simulations == 1:
            return totals
        return Costs(*(each.reshape(count, -1).mean(axis=1) for each in totals))

    @abstractmethod
    def _refit(self, sequences: Floats, costs: Costs, spread: Floats) -> tuple[Floats, Floats]:
        """The next mean and spread."""


def _best(costs: Costs) -> int:
    return int(least(costs.cost[None], costs.violation[None]).argmax())


class Cem(Shooting):
    """The cross-entropy method: fit a normal law to the cheapest sequences, and sample again.

    Args:
        model: A problem with continuous controls.
        lookahead: How many stages a sequence has.
        samples: How many sequences an iteration tries.
        iterations: How many times the plan is moved at each stage.
        elite: The share of the samples that is kept.
        spread: The first standard deviation, as a share of `model.control_scale()`.
        terminal: The cost-to-go after the lookahead.
        simulations: Average each sequence over this many disturbances. By default they are
            nominal, or 8 are drawn if the model has no nominal one.
        seed: Seeds the samples.
    """

    def __init__(
        self,
        model: Model,
        *,
        lookahead: int = 20,
        samples: int = 200,
        iterations: int = 5,
        elite: float = 0.1,
        spread: float = 0.5,
        terminal: str | Value | None = None,
        simulations: int | None = None,
        seed: int = 0,
    ) -> None:
        super().__init__(model, lookahead, samples, iterations, spread, terminal, simulations, seed)
        self.elites = max(2, round(checks.number("elite", elite, 1e-9, 1) * self.samples))

    def _refit(self, sequences: Floats, costs: Costs, spread: Floats) -> tuple[Floats, Floats]:
        elites = sequences[ranked(*costs)[: self.elites]]
        return elites.mean(axis=0), elites.std(axis=0)


class Mppi(Shooting):
    """Model predictive path integral control: average the sequences with weights exp(-cost / λ).

    Args:
        temperature: λ, as a share of the gap between the least and the median cost, so that it
            does not depend on the costs' units.
        cooling: The spread shrinks by this factor at each iteration.
        model, lookahead, samples, iterations, spread, terminal, simulations, seed: As for `Cem`.
    """

    def __init__(
        self,
        model: Model,
        *,
        lookahead: int = 20,
        samples: int = 200,
        iterations: int = 5,
        temperature: float = 0.15,
        cooling: float = 0.5,
        spread: float = 0.5,
        terminal: str | Value | None = None,
        simulations: int | None = None,
        seed: int = 0,
    ) -> None:
        super().__init__(model, lookahead, samples, iterations, spread, terminal, simulations, seed)
        self.temperature = checks.number("temperature", temperature, 1e-9, 1e9)
        self.cooling = checks.number("cooling", cooling, 1e-9, 1)

    def _refit(self, sequences: Floats, costs: Costs, spread: Floats) -> tuple[Floats, Floats]:
        heights = shown(*costs)  # only the sequences that violate least have any weight
        if costs.violation.min() > 0 and np.ptp(costs.violation) > 0:
            heights = costs.violation  # until one is feasible
        finite = np.isfinite(heights)
        if not finite.any():
            return sequences[_best(costs)], spread
        excess = heights - heights[finite].min()
        scale = self.temperature * np.median(excess[finite])
        weights = np.exp(-excess.clip(0) / scale) if scale else 1.0 * (excess <= 0)
        return np.tensordot(weights / weights.sum(), sequences, 1), self.cooling * spread


def _step_sizes(samples: int, lookahead: int) -> Floats:
    """How far each sample moves each stage, as a share of the spread: (samples, lookahead, 1).

    Most samples explore at the full spread. The rest take ever smaller steps, which polish.

    The samples take turns to move the first 1, 2, 4, ... stages, up to all of them. If all moved
    every stage, the noise of the later stages would hide the effect of the first control, which is
    the one that is applied.
    """
    sizes = np.geomspace(1e-2, 1e4, samples).clip(max=1)
    spans = np.resize(2 ** np.arange(lookahead.bit_length() + 1), samples)
    moved = np.arange(lookahead) < spans[:, None]
    return (sizes[:, None] * moved)[:, :, None]

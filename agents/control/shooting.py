"""MPC by sampling: simulate many sequences of controls, and move the plan towards the good ones."""

from abc import abstractmethod
from typing import Any

import numpy as np
from gymnasium import spaces

from ...core import checks
from ...core.agent import Agent, Plan
from ...core.errors import InputError
from ...core.model import HasNominal, Model
from ...core.numerics import noise
from ...core.problems.wrappers import CertaintyEquivalent, with_penalties
from ...core.types import Floats, States, Value

MAX_ENTRIES = 50_000_000  # samples · simulations · lookahead · controls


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
        if not isinstance(space := model.control_space, spaces.Box):
            raise InputError(
                f"{type(self).__name__.lower()} needs continuous controls. Use rollout."
            )
        self._low = space.low.astype(float)
        self._high = space.high.astype(float)
        self._planning = with_penalties(model)
        if simulations is None and isinstance(model, HasNominal):
            self._planning = CertaintyEquivalent(self._planning)
        simulations = checks.integer("simulations", 8 if simulations is None else simulations, 1)
        self.simulations = simulations if self._planning.noise_size else 1
        self.lookahead = checks.integer("lookahead", lookahead, 1, 10_000)
        room = MAX_ENTRIES // (self.simulations * self.lookahead * len(self._low))
        self.samples = checks.integer("samples", samples, 2, room)
        self.iterations = checks.integer("iterations", iterations, 1, 10_000)
        self.spread = checks.number("spread", spread, 1e-9, 1e9) * model.control_scale()
        # Most samples explore at the full spread. The rest take ever smaller steps, which polish.
        self._sizes = np.geomspace(1e-2, 1e4, self.samples).clip(max=1)[:, None, None]
        self.terminal = None if terminal is None else model.value(terminal)
        self._plan: Floats | None = None

    def reset(self, seed: int | None = None) -> None:
        super().reset(seed)
        self._plan = None

    def decide(self, observation: Any) -> Plan:
        state = self._perceive(observation)
        seed = self._next_seed()
        rng = np.random.default_rng(seed)
        shape = self.lookahead, len(self._low)
        mean = np.zeros(shape).clip(self._low, self._high) if self._plan is None else self._plan
        spread = np.broadcast_to(self.spread, shape)
        best = mean
        least = np.inf

        for _ in range(self.iterations):
            steps = self._sizes * rng.standard_normal((self.samples, *shape))
            sequences = mean + spread * steps
            sequences[0] = mean
            sequences[1] = best
            sequences = sequences.clip(self._low, self._high)
            costs, _ = self._simulate(state, sequences, seed)
            best = sequences[costs.argmin()]
            least = costs.min()
            mean, spread = self._refit(sequences, costs, spread)

        finalists = np.array([mean, best])
        costs, paths = self._simulate(state, finalists, seed, keep=True)
        pick = int(costs[0] > least)
        plan = finalists[pick]
        self._plan = np.concatenate([plan[1:], plan[-1:]])
        return Plan(
            self._action(plan[0]),
            control=plan[0].copy(),
            planned_controls=plan,
            trajectory=np.stack([each[pick * self.simulations] for each in paths]),
        )

    def _simulate(
        self, state: States, sequences: Floats, seed: int, keep: bool = False
    ) -> tuple[Floats, list[States]]:
        """Each sequence's mean cost on common random numbers; with `keep`, each stage's states."""
        model = self._planning
        count = len(sequences) * self.simulations
        states = state.repeat(count, axis=0)
        total = np.zeros(count)
        weights = np.ones(count)
        streams = np.tile(noise.streams(seed, 0, self.simulations), len(sequences))
        paths = [states]
        for stage, controls in enumerate(sequences.repeat(self.simulations, axis=0).swapaxes(0, 1)):
            w = model.disturbance(states, controls, noise.draw(streams, stage, model.noise_size))
            after, costs, done = model.step(states, controls, w)
            total += weights * costs
            weights *= model.discount * ~done
            if keep:
                paths.append(after)
            if not weights.any():
                break
            if done.any():  # an ended row stays where the model can still step it
                after = np.where(done.reshape(-1, *[1] * (after.ndim - 1)), states, after)
            states = after
        if self.terminal is not None:
            total += weights * self.terminal(states)
        if np.isnan(total).any():
            raise InputError(
                "A plan's cost is NaN. Check the model's costs and the terminal value."
            )
        return total.reshape(-1, self.simulations).mean(axis=1), paths

    @abstractmethod
    def _refit(self, sequences: Floats, costs: Floats, spread: Floats) -> tuple[Floats, Floats]:
        """The next mean and spread."""


class Cem(Shooting):
    """The cross-entropy method: fit a normal law to the cheapest sequences, and sample again.

    Args:
        elite: The share of the samples that is kept.
        spread: The first standard deviation, as a share of `model.control_scale()`.
        terminal: The cost-to-go after the lookahead.
        simulations: Average each sequence over this many disturbances. By default they are
            nominal, or 8 are drawn if the model has no nominal one.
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

    def _refit(self, sequences: Floats, costs: Floats, spread: Floats) -> tuple[Floats, Floats]:
        elites = sequences[np.argsort(costs, kind="stable")[: self.elites]]
        return elites.mean(axis=0), elites.std(axis=0)


class Mppi(Shooting):
    """Model predictive path integral control: average the sequences with weights exp(-cost / λ).

    Args:
        temperature: λ, as a share of the gap between the least and the median cost, so that it
            does not depend on the costs' units. The other options are `Cem`'s.
        cooling: The spread shrinks by this factor at each iteration.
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

    def _refit(self, sequences: Floats, costs: Floats, spread: Floats) -> tuple[Floats, Floats]:
        costs = costs.clip(-1e100, 1e100)
        excess = costs - costs.min()
        weights = np.exp(-excess / (self.temperature * np.median(excess) + 1e-100))
        return np.tensordot(weights / weights.sum(), sequences, 1), self.cooling * spread

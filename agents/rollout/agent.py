"""A rollout decision: a search over an expectation, within a limit of time."""

import copy
from abc import abstractmethod
from functools import partial
from typing import Self

import numpy as np
from gymnasium import spaces

from ...core import checks
from ...core.agent import Agent, Decision, PolicyAgent
from ...core.batches import chunks
from ...core.deliberation import Deliberation
from ...core.errors import InputError
from ...core.model import Model
from ...core.numerics.simulator import Simulator
from ...core.problems.wrappers import with_penalties
from ...core.types import Array, Controls, Keys, States, Value
from ..base import follow
from .contract import Choice, Expectation, Search
from .deterministic import DeterministicRollout
from .effort import Effort, build_up_to
from .estimator import METHODS, Estimator
from .options import Judging
from .threads import default_threads
from .variants import Base, BestOf, members

MAX_LOOKAHEAD = 50
MAX_HORIZON = 1_000_000
MAX_SIMULATIONS = 10**9
MAX_THREADS = 1024


class RolloutAgent(PolicyAgent):
    """What `Rollout` and `MultiagentRollout` share. They differ only in their search."""

    def __init__(
        self,
        model: Model,
        base: Base,
        lookahead: int,
        horizon: int | None,
        terminal: str | Value | None,
        simulations: int,
        expectation: str,
        adaptive: bool,
        opener: object,
        time_limit: float | None,
        threads: int | None,
        seed: int,
        judging: Judging,
    ) -> None:
        super().__init__(model, seed, opener)
        if horizon is not None:
            horizon = checks.integer("horizon", horizon, 0, MAX_HORIZON)
        elif terminal is not None:
            raise InputError(
                "terminal is the value after a truncated rollout, so give horizon too "
                "(horizon=0 applies it straight after the lookahead)."
            )
        if time_limit is not None:
            time_limit = checks.number("time_limit", time_limit, 1e-6, 1e9)
        threads = default_threads() if threads is None else threads
        self.bases = members(model, base)
        self._judging = judging.checked()
        self.base = self.bases[0]
        self.time_limit = time_limit
        self.lookahead = checks.integer("lookahead", lookahead, 1, MAX_LOOKAHEAD)
        self.simulations = checks.integer("simulations", simulations, 1, MAX_SIMULATIONS)
        self._method = checks.choice("expectation", expectation, METHODS)
        if checks.flag("adaptive", adaptive) and isinstance(model.control_space, spaces.Box):
            raise InputError("adaptive needs a finite set of controls.")
        simulator = partial(
            Simulator,
            with_penalties(model),
            horizon=horizon,
            terminal=None if terminal is None else model.value(terminal),
            threads=checks.integer("threads", threads, 1, MAX_THREADS),
        )
        self._efforts = self._plan_efforts()
        self._deterministic: DeterministicRollout | None = None
        if self._judging.applies(model, self.bases, horizon):
            search = self._efforts[-1].search
            timed = time_limit is not None
            improver = self._judging.improver(model, self.bases, search, timed)
            self._deterministic = DeterministicRollout(improver, self.lookahead)
        method = "sample" if self._deterministic else self._method  # which needs no preparation
        self._estimators = [Estimator(simulator(each), method, adaptive) for each in self.bases]

    @property
    def expectation(self) -> str:
        """How expectations are taken, with `auto` settled."""
        return "exact" if self._deterministic else self._estimators[0].method

    @property
    def fortified(self) -> bool:
        """Whether it keeps the best complete trajectory, with the default settled."""
        return self._deterministic is not None and self._judging.fortified is not False

    def reset(self, seed: int | None = None) -> None:
        super().reset(seed)
        if self._deterministic:
            self._deterministic.forget()

    def act_batch(self, observations: Array, episode_start: Array) -> Controls:
        act_batch = Agent.act_batch if self.fortified else PolicyAgent.act_batch
        return act_batch(self, observations, episode_start)

    def choose(self, states: States, seed: int) -> Controls:
        if self._deterministic:
            return self._deterministic.choose(states, seed)
        effort = self._efforts[-1]
        parts = chunks(states, effort.search.width)
        return np.concatenate([self._minimise(states[i], effort, seed).controls for i in parts])

    def explain(self, states: States, seed: int) -> Decision:
        if self._deterministic:
            return self._deterministic.decide(states, seed, self.time_limit)
        choice = None
        with Deliberation(self.time_limit) as deliberation:
            for effort in self._efforts:
                choice = self._minimise(states, effort, seed)
        notes = tuple(sorted(deliberation.notes))
        if choice is None:
            action = self._action(follow(self.base, states, seed)[0])
            return Decision(action, base_action=action, notes=notes)
        return self._decision(choice, notes)

    def exact(self) -> Self:
        if self.time_limit is not None:
            raise InputError("An agent with a time_limit cannot be evaluated exactly.")
        twin = copy.copy(self)
        twin._estimators = [
            Estimator(each.simulator, self._method, never_sample=True) for each in self._estimators
        ]
        twin.base = twin._estimators[0].simulator.base
        twin._efforts = twin._plan_efforts()
        return twin

    def key(self, states: States) -> Keys:
        keys = [each.key(states) for each in self._estimators]
        return keys[0] if len(keys) == 1 else list(zip(*keys, strict=True))

    def _expectation(self, simulations: int, seed: int) -> Expectation:
        expectations = [each(simulations, seed) for each in self._estimators]
        return expectations[0] if len(expectations) == 1 else BestOf(expectations)

    def _minimise(self, states: States, effort: Effort, seed: int) -> Choice:
        """min over u₀, μ₁, …, μₗ₋₁ of E[cost of l stages + the base policy's cost from there]."""
        expectation = self._expectation(effort.simulations, seed)
        for _ in range(effort.lookahead - 1):
            expectation = expectation.deeper(effort.search)
        return effort.search(expectation, states, seed)

    def _decision(self, choice: Choice, notes: tuple[str, ...]) -> Decision:
        """The choice made in a batch of one state."""
        controls, tried, q_factors, std_errors, components = zip(*choice.comparisons, strict=True)
        kept = np.concatenate(tried, axis=1)[0]
        controls, q_factors, std_errors = (
            np.concatenate(each, axis=1)[0, kept] for each in (controls, q_factors, std_errors)
        )
        return Decision(
            action=self._action(choice.controls[0]),
            base_action=self._action(controls[0]),
            controls=controls,
            q_factors=q_factors,
            std_errors=std_errors,
            components=None if components[0] is None else np.concatenate(components)[kept],
            notes=notes,
        )

    def _plan_efforts(self) -> list[Effort]:
        full = Effort(self._search(), self.lookahead, self.simulations)
        return [full] if self.time_limit is None else build_up_to(full)

    @abstractmethod
    def _search(self) -> Search: ...

"""The rollout agents: options in, a search over an expectation out."""

import copy
from abc import abstractmethod
from collections.abc import Callable
from functools import partial
from typing import Any, Self

import numpy as np
from gymnasium import spaces

from ...core import checks
from ...core.agent import Agent, Decision, PolicyAgent
from ...core.batches import chunks
from ...core.deliberation import Deliberation
from ...core.discrete import Expert
from ...core.errors import InputError
from ...core.model import Model
from ...core.policy import Ranks
from ...core.types import Array, Controls, Keys, States, Value
from ...core.variants import with_penalties
from ..base import follow
from .closed_form import closed_form
from .continuous import Refining
from .contract import Choice, Expectation, Search
from .deterministic import DeterministicRollout
from .effort import Effort, build_up_to
from .estimator import METHODS, Estimator
from .multiagent import OneAtATime
from .options import Judging
from .search import Listing, count_controls
from .simulation import Simulator
from .threads import default_threads
from .variants import Base, BestOf, FirstImprovement, members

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
        self.bases, self._judging = members(model, base), judging.checked()
        self.base, self.time_limit = self.bases[0], time_limit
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
            search, timed = self._efforts[-1].search, time_limit is not None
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


class Rollout(RolloutAgent):
    """Tries each control, lets a base policy play on, and takes the control that costs least.

    Args:
        base: A name from `model.policies`, `random`, a function, or another agent. Several,
            as `a+b` or in a list, are a superheuristic.
        lookahead: How many stages are minimised over before the base policy takes over.
        horizon: How many stages the base policy then plays. By default, all that remain.
        terminal: The cost-to-go after the horizon: a name from `model.values`, or a function.
        simulations: How many are averaged in a sampled Q-factor.
        expectation: `exact`, `sample`, `nominal` (certainty equivalence after the first stage), or
            `auto`, which is exact on small problems and samples on large ones.
        adaptive: When sampling, stop simulating the controls that are clearly worse.
        shortlist: Compare only this many of the base policy's best-ranked controls, or `all`.
            By default, what the model suggests.
        fortified: Keep the best complete trajectory, and follow it until a better one is found.
            By default on where the base is a heuristic that completes whole solutions.
        simplified: Take the first control that beats the base, and try no more.
        expert: Compares complete solutions in place of the cost: a name from `model.experts`, or
            a function that tells whether the first of two is better.
        feasible: A function that tells whether a complete solution is allowed.
        opener: A fixed first control.
        time_limit: Seconds for a decision. The largest search that finished in time decides.
        threads: How many share large compiled simulations. Decisions do not depend on it.
    """

    def __init__(
        self,
        model: Model,
        base: Base = None,
        *,
        lookahead: int = 1,
        horizon: int | None = None,
        terminal: str | Value | None = None,
        simulations: int = 128,
        expectation: str = "auto",
        adaptive: bool = False,
        shortlist: int | str | None = None,
        fortified: bool | None = None,
        simplified: bool = False,
        expert: str | Expert | None = None,
        feasible: Callable[[Any], bool] | None = None,
        opener: object = None,
        time_limit: float | None = None,
        threads: int | None = None,
        seed: int = 0,
    ) -> None:
        shortlist = model.shortlist if shortlist is None else shortlist
        unlimited = shortlist is None or shortlist == "all"
        self.shortlist = None if unlimited else checks.integer("shortlist", shortlist, 1)
        super().__init__(
            model, base, lookahead, horizon, terminal, simulations, expectation, adaptive, opener,
            time_limit, threads, seed, Judging(fortified, simplified, expert, feasible),
        )  # fmt: skip
        self._closed_form = None
        if self._method == "auto" and len(self.bases) == 1:
            self._closed_form = closed_form(model, self._estimators[0].simulator, self.lookahead)

    def _minimise(self, states: States, effort: Effort, seed: int) -> Choice:
        search = partial(super()._minimise, effort=effort, seed=seed)
        return search(states) if self._closed_form is None else self._closed_form(states, search)

    def _search(self) -> Search:
        if isinstance(self.model.control_space, spaces.Box):
            if self.shortlist is not None or self._judging.simplified:
                raise InputError("shortlist and simplified need a finite set of controls.")
            return Refining(self.model, self.base)
        count = count_controls(self.model)
        listing = FirstImprovement if self._judging.simplified else Listing
        if self.shortlist is None or (self.shortlist >= count and self._ranking() is None):
            return listing(self.model, self.base, count)
        if (ranking := self._ranking()) is None:
            raise InputError(
                "shortlist needs a policy that ranks the controls, and this problem has none."
            )
        return listing(self.model, self.base, min(count, self.shortlist), ranking)

    def _ranking(self) -> Ranks | None:
        """The base policy's ranking; failing that, its own base's or the model's."""
        inherited = self.base._ranking() if isinstance(self.base, Rollout) else None
        policies = (self.base, inherited, *self.model.policies.values())
        return next((each for each in policies if isinstance(each, Ranks)), None)


class MultiagentRollout(RolloutAgent):
    """Rollout for one agent at a time, so that the work grows with the agents, not exponentially.

    Args:
        order: `fixed` lets the agents choose by index. With `optimized`, whoever gains most
            chooses next. The other options are `Rollout`'s.
    """

    def __init__(
        self,
        model: Model,
        base: Base = None,
        *,
        order: str = "fixed",
        lookahead: int = 1,
        horizon: int | None = None,
        terminal: str | Value | None = None,
        simulations: int = 128,
        expectation: str = "auto",
        adaptive: bool = False,
        fortified: bool | None = None,
        expert: str | Expert | None = None,
        feasible: Callable[[Any], bool] | None = None,
        opener: object = None,
        time_limit: float | None = None,
        threads: int | None = None,
        seed: int = 0,
    ) -> None:
        self.order = checks.choice("order", order, ("fixed", "optimized"))
        super().__init__(
            model, base, lookahead, horizon, terminal, simulations, expectation, adaptive, opener,
            time_limit, threads, seed, Judging(fortified, False, expert, feasible),
        )  # fmt: skip

    def _search(self) -> Search:
        if not isinstance(self.model.control_space, spaces.MultiDiscrete):
            raise InputError(
                "multiagent-rollout needs a control with one component for each agent, and this "
                "problem has a single agent. Use rollout."
            )
        return OneAtATime(self.model, self.base, self.order == "optimized")

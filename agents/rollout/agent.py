"""The rollout agents: options in, a search over an expectation out."""

import copy
from abc import abstractmethod
from functools import partial
from typing import Self

import numpy as np
from gymnasium import spaces

from ...core import checks
from ...core.agent import Decision, PolicyAgent
from ...core.batches import chunks
from ...core.deliberation import Deliberation
from ...core.errors import InputError
from ...core.model import Model
from ...core.policy import Ranks, resolve
from ...core.types import Controls, Keys, Policy, States, Value
from ...core.variants import with_penalties
from ..base import follow
from .closed_form import closed_form
from .continuous import Refining
from .contract import Choice, Search
from .effort import Effort, build_up_to
from .estimator import METHODS, Estimator
from .multiagent import OneAtATime
from .search import Listing, count_controls
from .simulation import Simulator
from .threads import default_threads

MAX_LOOKAHEAD = 50
MAX_HORIZON = 1_000_000
MAX_SIMULATIONS = 10**9
MAX_THREADS = 1024


class RolloutAgent(PolicyAgent):
    """What `Rollout` and `MultiagentRollout` share. They differ only in their search."""

    def __init__(
        self,
        model: Model,
        base: str | Policy | None,
        lookahead: int,
        horizon: int | None,
        terminal: str | Value | None,
        simulations: int,
        expectation: str,
        opener: object,
        time_limit: float | None,
        threads: int | None,
        seed: int,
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
        self.base, self.time_limit = resolve(model, base), time_limit
        self.lookahead = checks.integer("lookahead", lookahead, 1, MAX_LOOKAHEAD)
        self.simulations = checks.integer("simulations", simulations, 1, MAX_SIMULATIONS)
        self._method = checks.choice("expectation", expectation, METHODS)
        simulator = Simulator(
            with_penalties(model),
            self.base,
            horizon,
            terminal=None if terminal is None else model.value(terminal),
            threads=checks.integer("threads", threads, 1, MAX_THREADS),
        )
        self._efforts = self._plan_efforts()
        self._estimator = Estimator(simulator, self._method)

    @property
    def expectation(self) -> str:
        """How expectations are taken, with `auto` settled."""
        return self._estimator.method

    def choose(self, states: States, seed: int) -> Controls:
        effort = self._efforts[-1]
        parts = chunks(states, effort.search.width)
        return np.concatenate([self._minimise(states[i], effort, seed).controls for i in parts])

    def explain(self, states: States, seed: int) -> Decision:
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
        twin._estimator = Estimator(self._estimator.simulator, self._method, never_sample=True)
        twin.base = twin._estimator.simulator.base
        twin._efforts = twin._plan_efforts()
        return twin

    def key(self, states: States) -> Keys:
        return self._estimator.key(states)

    def _minimise(self, states: States, effort: Effort, seed: int) -> Choice:
        """min over u₀, μ₁, …, μₗ₋₁ of E[cost of l stages + the base policy's cost from there]."""
        expectation = self._estimator(effort.simulations, seed)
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
        base: A name from `model.policies`, `random`, a function, or another agent.
        lookahead: How many stages are minimised over before the base policy takes over.
        horizon: How many stages the base policy then plays. By default, all that remain.
        terminal: The cost-to-go after the horizon: a name from `model.values`, or a function.
        simulations: How many are averaged in a sampled Q-factor.
        expectation: `exact`, `sample`, `nominal` (certainty equivalence after the first stage), or
            `auto`, which is exact on small problems and samples on large ones.
        shortlist: Compare only this many of the base policy's best-ranked controls, or `all`.
            By default, what the model suggests.
        opener: A fixed first control.
        time_limit: Seconds for a decision. The largest search that finished in time decides.
        threads: How many share large compiled simulations. Decisions do not depend on it.
    """

    def __init__(
        self,
        model: Model,
        base: str | Policy | None = None,
        *,
        lookahead: int = 1,
        horizon: int | None = None,
        terminal: str | Value | None = None,
        simulations: int = 128,
        expectation: str = "auto",
        shortlist: int | str | None = None,
        opener: object = None,
        time_limit: float | None = None,
        threads: int | None = None,
        seed: int = 0,
    ) -> None:
        shortlist = model.shortlist if shortlist is None else shortlist
        unlimited = shortlist is None or shortlist == "all"
        self.shortlist = None if unlimited else checks.integer("shortlist", shortlist, 1)
        super().__init__(
            model, base, lookahead, horizon, terminal, simulations, expectation, opener,
            time_limit, threads, seed,
        )  # fmt: skip
        self._closed_form = None
        if self._method == "auto":
            self._closed_form = closed_form(model, self._estimator.simulator, self.lookahead)

    def _minimise(self, states: States, effort: Effort, seed: int) -> Choice:
        search = partial(super()._minimise, effort=effort, seed=seed)
        return search(states) if self._closed_form is None else self._closed_form(states, search)

    def _search(self) -> Search:
        if isinstance(self.model.control_space, spaces.Box):
            if self.shortlist is not None:
                raise InputError("shortlist needs a finite set of controls.")
            return Refining(self.model, self.base)
        count = count_controls(self.model)
        if self.shortlist is None or (self.shortlist >= count and self._ranking() is None):
            return Listing(self.model, self.base, count)
        if (ranking := self._ranking()) is None:
            raise InputError(
                "shortlist needs a policy that ranks the controls, and this problem has none."
            )
        return Listing(self.model, self.base, min(count, self.shortlist), ranking)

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
        base: str | Policy | None = None,
        *,
        order: str = "fixed",
        lookahead: int = 1,
        horizon: int | None = None,
        terminal: str | Value | None = None,
        simulations: int = 128,
        expectation: str = "auto",
        opener: object = None,
        time_limit: float | None = None,
        threads: int | None = None,
        seed: int = 0,
    ) -> None:
        self.order = checks.choice("order", order, ("fixed", "optimized"))
        super().__init__(
            model, base, lookahead, horizon, terminal, simulations, expectation, opener,
            time_limit, threads, seed,
        )  # fmt: skip

    def _search(self) -> Search:
        if not isinstance(self.model.control_space, spaces.MultiDiscrete):
            raise InputError(
                "multiagent-rollout needs a control with one component for each agent, and this "
                "problem has a single agent. Use rollout."
            )
        return OneAtATime(self.model, self.base, self.order == "optimized")

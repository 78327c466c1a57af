"""The two rollout agents: their options, and the search that these select."""

from collections.abc import Callable
from functools import partial
from typing import Any

from gymnasium import spaces

from ...core import checks
from ...core.controls import count_controls
from ...core.discrete import Expert
from ...core.errors import InputError
from ...core.model import Model
from ...core.policy import Ranks
from ...core.types import States, Value
from .agent import RolloutAgent
from .closed_form import closed_form
from .continuous import Refining
from .contract import Choice, Search
from .effort import Effort
from .multiagent import OneAtATime
from .options import Judging
from .search import Listing
from .variants import Base, FirstImprovement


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

"""What the search agents share: a base policy to score the leaves, and a clock."""

from abc import abstractmethod
from collections import deque
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Self

import numpy as np

from ...core import checks
from ...core.agent import Decision, PolicyAgent
from ...core.controls import all_controls
from ...core.deliberation import Deliberation
from ...core.errors import InputError
from ...core.forbidding import forbid_violations
from ...core.model import Model
from ...core.numerics.simulator import Simulator
from ...core.policy import RandomPolicy, Ranks, resolve
from ...core.types import Controls, Policy, States, Value
from ..base import follow
from .candidates import Candidates

MAX_STAGES = 1_000_000


class SearchAgent(PolicyAgent):
    """Searches from one state at a time. Past the tree: `base` for `horizon`, then `terminal`."""

    def __init__(
        self,
        model: Model,
        base: str | Policy | None,
        lookahead: int,
        horizon: int | None,
        terminal: str | Value | None,
        shortlist: int | str | None,
        opener: object,
        time_limit: float | None,
        seed: int,
    ) -> None:
        super().__init__(model, seed, opener)
        self.lookahead = checks.integer("lookahead", lookahead, 1, MAX_STAGES)
        if horizon is not None:
            horizon = checks.integer("horizon", horizon, 0, MAX_STAGES)
        elif terminal is not None:
            horizon = 0
        if time_limit is not None:
            time_limit = checks.number("time_limit", time_limit, 1e-6, 1e9)
        self.base = resolve(model, base)
        self.time_limit = time_limit
        value = None if terminal is None else model.value(terminal)
        self._simulator = Simulator(
            forbid_violations(model), self.base, horizon, terminal=value, threads=1
        )
        self._plays_at_random = isinstance(self.base, RandomPolicy) and horizon != 0
        self._candidates = self._list(model.shortlist if shortlist is None else shortlist)

    def choose(self, states: States, seed: int) -> Controls:
        return np.array([deque(self._search(row, seed), 1)[0]().action for row in states[:, None]])

    def explain(self, states: States, seed: int) -> Decision:
        latest = None
        with Deliberation(self.time_limit) as deliberation:
            for report in self._search(states, seed):
                latest = report
        action = self._action(follow(self.base, states, seed)[0])
        decision = Decision(action) if latest is None else latest()
        return replace(decision, base_action=action, notes=tuple(sorted(deliberation.notes)))

    def exact(self) -> Self:
        if self.time_limit is not None:
            raise InputError("An agent with a time_limit cannot be evaluated exactly.")
        if self._plays_at_random:
            raise InputError("A random base policy must sample, so it cannot be evaluated exactly.")
        if isinstance(self.base, PolicyAgent):
            self.base.exact()
        return self

    def _list(self, shortlist: int | str | None) -> Candidates:
        model = self._simulator.model
        controls = all_controls(self.model)
        preferred = None if isinstance(self.base, RandomPolicy) else self.base
        if shortlist is None or shortlist == "all":
            return Candidates(model, controls, preferred)
        count = min(len(controls), checks.integer("shortlist", shortlist, 1))
        policies: list[object] = [self.base, *model.policies.values()]
        rankings = [each for each in policies if isinstance(each, Ranks)]
        if not rankings and count < len(controls):
            raise InputError(
                "shortlist needs a policy that ranks the controls, and this problem has none."
            )
        return Candidates(model, controls, preferred, next(iter(rankings), None), count)

    @abstractmethod
    def _search(self, states: States, seed: int) -> Iterator[Callable[[], Decision]]:
        """Search from a batch of one state, and after each piece of work, offer a decision."""

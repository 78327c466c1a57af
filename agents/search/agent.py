"""What the tree searches share: their options, and the controls that they try at a node."""

from typing import Any, Self

import numpy as np

from ...core import checks
from ...core.agent import Decision
from ...core.errors import InputError
from ...core.model import Model
from ...core.policy import Reads
from ...core.types import Ints, States, Value
from ..lookahead import MAX_STAGES, BaseCost, LookaheadAgent, base_policies, candidates_for


class TreeSearchAgent(LookaheadAgent):
    """Searches from one state at a time. A leaf is scored as in rollout."""

    def __init__(
        self,
        model: Model,
        base: Any,
        lookahead: int,
        horizon: int | None,
        terminal: str | Value | None,
        shortlist: int | str | None,
        time_limit: float | None,
        seed: int,
    ) -> None:
        bases = base_policies(model, base)
        if model.average_cost:
            raise InputError(
                f"{type(self).__name__.lower()} compares paths of different lengths, so it cannot "
                "take a problem with average_cost = True. Use rollout, with a lookahead."
            )
        super().__init__(BaseCost(model, bases, horizon, terminal), time_limit, seed)
        self.lookahead = checks.integer("lookahead", lookahead, 1, MAX_STAGES)
        self.candidates = candidates_for(model, bases, shortlist)
        self.reads = max(self.reads, Reads.KEY)

    @property
    def samples(self) -> bool:
        return self.base_cost.random

    def choices(self, states: States) -> tuple[Ints, Ints]:
        """The candidates as one list. The base policy's control is first, unless it is random."""
        return self.candidates.flat(states, None if self.base.noise_size else self.base(states))

    def path_margin(self, decision: Decision) -> float:
        """Simulations begin at the leaves, and the paths to those differ about as Q-factors do."""
        finite = decision.q_factors[np.isfinite(decision.q_factors)]
        return float(np.ptp(finite)) if len(finite) else 0.0

    def exact(self) -> Self:
        self.refuse_time_limit()
        if not self.samples:
            return self
        return self.with_base_cost(self.base_cost.with_exact_bases())

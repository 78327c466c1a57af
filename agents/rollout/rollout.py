"""Rollout: try each control, let the base policy μ play on, and take the one that costs least.

    Q(x, u) = E[g(x, u, w) + α J_μ(f(x, u, w))]        the Q-factor of control u in state x
    μ̃(x) = argmin over u of Q(x, u)                     the rollout policy

`RolloutAgent.minimise` is the second line, and `q_factors.py` has the ways to compute the first.
With exact Q-factors and no truncation, μ̃ costs no more than μ.
"""

from collections.abc import Iterator, Sequence
from typing import Self

import numpy as np

from ...core.agent import Decision, SearchBudget
from ...core.controls import Candidates
from ...core.errors import OverBudgetError
from ...core.model import chunks
from ...core.policy import Policy
from ...core.types import Controls, Ints, States
from ..lookahead import BaseCost, LookaheadAgent
from .q_factors import Choice, Comparison, Estimator, QFactors


class RolloutAgent(LookaheadAgent):
    """Rollout over all the legal controls, or a shortlist. `options.Rollout` makes one.

    A subclass is another way to minimise: one agent at a time, along a continuous axis, or only
    until a control beats the base policy's.
    """

    candidates: Candidates
    fortified = False

    def minimise(self, states: States, q_factors: QFactors) -> Choice:
        """The best control in each state of a batch."""
        base_controls = q_factors.base_controls(states)
        controls, legal = self.candidates(states, first=base_controls)
        comparison = q_factors.compare(states, controls, legal)
        return comparison.choose(best(comparison, states, q_factors))

    def look_ahead(self, states: States, seed: int) -> Choice:
        """l-step lookahead: l - 1 times, J_μ gives way to the least Q-factor over it."""
        q_factors = self.estimator(self.base_cost, seed)
        for _ in range(self.lookahead - 1):
            q_factors = q_factors.deeper(self.minimise, self.width)
        return self.minimise(states, q_factors)

    # The rest makes an agent of it.

    def __init__(
        self,
        base_cost: BaseCost,
        estimator: Estimator,
        candidates: Candidates | None = None,
        *,
        lookahead: int = 1,
        time_limit: float | None = None,
        seed: int = 0,
    ) -> None:
        super().__init__(base_cost, time_limit, seed)
        self.estimator = estimator
        self.lookahead = lookahead
        if candidates is not None:
            self.candidates = candidates
        self.warm_ups: Sequence[RolloutAgent] = ()
        """Cheaper forms of this agent, which decide first when there is a time limit."""

    @property
    def width(self) -> int:
        """About how many controls it compares at once in one state."""
        return self.candidates.width

    @property
    def expectation(self) -> str:
        return "nominal" if self.estimator.method == "nominal" else super().expectation

    @property
    def samples(self) -> bool:
        return self.estimator.samples(self.base_cost)

    def search(self, state: States, seed: int) -> Iterator[Decision]:
        for agent in (*self.warm_ups, self):
            choice = agent.look_ahead(state, seed)
            if self.estimator.method == "exact" and choice.value.cost[0] == np.inf:
                self.base_cost.refuse_if_endless(state)
            yield choice.decision(self.model.control_set)

    def choose_freely(self, states: States, seed: int) -> Controls:
        """Without a clock, many states are decided side by side."""
        if self.time_limit is not None:
            return super().choose_freely(states, seed)
        try:
            with SearchBudget() as budget:
                parts = list(chunks(states, self.width))
                controls = [self.look_ahead(states[part], seed).controls for part in parts]
                if budget.must_search_again():
                    controls = [self.look_ahead(states[part], seed).controls for part in parts]
                return np.concatenate(controls)
        except OverBudgetError:
            self.sample_instead()
        return self.choose_freely(states, seed)

    def exact(self) -> Self:
        self.refuse_time_limit()
        twin = self.with_base_cost(self.base_cost.with_exact_bases())
        twin.estimator = self.estimator.exactly(twin.base_cost)
        return twin

    def as_policy(self) -> Policy:
        return self.ranked_by(self.base)


def best(comparison: Comparison, states: States, q_factors: QFactors) -> Ints:
    """The place of the least Q-factor in each row.

    A tie goes to the control that is best with a shorter lookahead, and then to the base policy's,
    which comes first. Otherwise "wait, then go" would tie with "go" at every stage, for ever.
    """
    least = comparison.least()
    shorter = q_factors.shallower
    while shorter is not None and np.count_nonzero(least) > len(least):
        tied = np.flatnonzero(least.sum(axis=1) > 1)
        least[tied] = shorter.compare(states[tied], comparison.controls[tied], least[tied]).least()
        shorter = shorter.shallower
    return least.argmax(axis=1)

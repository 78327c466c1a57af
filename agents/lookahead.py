"""What rollout and tree search share: the controls to compare, and the cost of what follows them.

The options `base`, `shortlist`, `horizon`, `terminal` and `expectation` are read here, so they mean
the same for every planner.
"""

import copy
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any, Self

import numpy as np

from ..core import checks
from ..core.agent import Planner, note
from ..core.controls import Candidates
from ..core.discrete import Heuristic
from ..core.errors import InputError, OverBudgetError
from ..core.model import Model, require_model
from ..core.numerics.costs import Costs, least_of, violating_nothing
from ..core.numerics.expectations import PolicyCost, exact_q_factors
from ..core.numerics.markov_chain import endless_cost
from ..core.numerics.simulator import Simulator
from ..core.numerics.state_index import StateIndex
from ..core.policy import Policy, Reads
from ..core.problems.checker import check_endless
from ..core.types import States, Streams, Value

MAX_STAGES = 1_000_000
MAX_SIMULATIONS = 10**9
AUTO_TRANSITIONS = 100_000  # for the base policy, and as many again for each candidate
AVERAGE_HORIZON = 100  # stages that a simulation of a problem with no end plays by default
AUTO_STARTS = 8
AUTO_CANDIDATES = 16  # more are not tried until a decision needs them


def base_policies(model: Model, base: Any) -> list[Policy]:
    """The policies that `base` names: one, or a superheuristic as `a+b` or in a list."""
    require_model(model, "An agent")
    if isinstance(base, str) and "+" in base and base not in model.policies:
        base = [name.strip() for name in base.split("+")]
    if isinstance(base, str) or not isinstance(base, Sequence):
        return [model.policy(base)]
    if not base:
        raise InputError("base must name at least one policy.")
    return [policy for each in base for policy in base_policies(model, each)]


def candidates_for(
    model: Model, base: Any = None, shortlist: int | str | None = None
) -> Candidates:
    """The controls to compare in each state.

    Args:
        model: A problem with finitely many controls.
        base: Its ranking makes the shortlist. If it has none, that of one of the model's policies.
        shortlist: How many of the best-ranked controls, or `all`. By default, as the ranking
            advises.
    """
    control_set = model.control_set.listed()
    policies = [*base_policies(model, base), *map(model.policy, model.policies)]
    rankings = [policy for policy in policies if policy.ranks]
    if shortlist is None:
        shortlist = next((each.shortlist for each in rankings if each.shortlist), "all")
    if shortlist == "all":
        return Candidates(control_set, model.legal, control_set.count)
    width = min(control_set.count, checks.integer("shortlist", shortlist, 1))
    if not rankings and width < control_set.count:
        raise InputError(
            "shortlist needs a policy that ranks the controls, and this problem has none."
        )
    # A ranking's padding may be a control, and a wrapper may forbid what the original allows.
    screened = bool(control_set.start.any()) or model.unwrapped is not model
    ranking = rankings[0].best if rankings else None
    return Candidates(control_set, model.legal, width, ranking, screened)


class BaseCost:
    """J̃, the cost-to-go after the lookahead: a base policy for `horizon` stages, then `terminal`.

    A terminal value without a horizon applies at once. With several base policies, a leaf of a tree
    is worth the least of their costs. Rollout takes the least of their Q-factors instead, because
    that can be sampled without knowing the future.

    With `average_cost` and neither of the two, J̃ is the base policy's differential cost.
    Simulations then play `AVERAGE_HORIZON` stages, whose total is nearly that plus a constant.
    """

    def __init__(
        self,
        model: Model,
        bases: Sequence[Policy],
        horizon: int | None = None,
        terminal: str | Value | None = None,
        threads: int = 1,
    ) -> None:
        check_endless(model)
        self.differential = model.average_cost and horizon is None and terminal is None
        if self.differential:
            horizon = AVERAGE_HORIZON
        elif horizon is not None:
            horizon = checks.integer("horizon", horizon, 0, MAX_STAGES)
        elif terminal is not None:
            horizon = 0
        self.model = model
        self.horizon = horizon
        self.terminal = None if terminal is None else model.value(terminal)
        self.simulators = [
            Simulator(model, base, horizon, self.terminal, threads) for base in bases
        ]
        self.exact_costs: list[PolicyCost] = []
        """Each base policy's exact cost; empty while expectations are sampled."""

    @property
    def bases(self) -> list[Policy]:
        return [simulator.base for simulator in self.simulators]

    @property
    def random(self) -> bool:
        """Whether two simulations from one state can differ."""
        return any(simulator.random for simulator in self.simulators)

    def settle(self, expectation: str, width: int, candidates: Candidates | None) -> None:
        """Prepare exact expectations if they are asked for, or if `auto` finds them affordable.

        Args:
            width: About how many controls a decision compares.
        """
        possible = self.model.has("outcomes") and not any(base.noise_size for base in self.bases)
        if expectation == "exact" and not possible:
            raise InputError(
                "expectation=exact needs a model that lists its outcomes, and a base policy that "
                "is not random. Use expectation=auto."
            )
        if self.differential and len(self.bases) > 1:
            possible = False
            if expectation == "exact":
                raise InputError(
                    "The differential costs of several base policies cannot be compared. Give one "
                    "base policy, or a horizon."
                )
        completes = self.horizon is None and all(isinstance(x, Heuristic) for x in self.bases)
        if expectation == "exact":
            self.exact_costs = [self._exact_cost(each, None) for each in self.simulators]
        elif expectation == "auto" and possible and not completes:  # a completion is exact already
            costs = [self._exact_cost(each, AUTO_TRANSITIONS * width) for each in self.simulators]
            self.exact_costs = costs if all(_affordable(each, candidates) for each in costs) else []

    def with_exact_bases(self) -> "BaseCost":
        """The same, not yet settled, with each base policy as exact evaluation runs it."""
        twin = copy.copy(self)
        twin.simulators = [replace(each, base=each.base.exact()) for each in self.simulators]
        twin.exact_costs = []
        return twin

    def expected(self, states: States) -> Costs:
        """J̃ itself, where expectations are exact."""
        return _least([cost(states) for cost in self.exact_costs])

    def refuse_if_endless(self, state: States) -> None:
        """Exact costs that are infinite for want of an end cannot tell controls apart."""
        endless = all(each(state).cost[0] == np.inf for each in self.exact_costs)
        if endless and not any(each.met_infinite_cost for each in self.exact_costs):
            raise endless_cost("Whatever the first control, the base policy")

    def sample(self, states: States, streams: Streams) -> Costs:
        """One simulation of J̃ from each state."""
        return _least([simulator.cost_to_go(states, streams) for simulator in self.simulators])

    def _exact_cost(self, simulator: Simulator, budget: int | None) -> PolicyCost:
        terminal = None if self.terminal is None else partial(violating_nothing, self.terminal)
        return PolicyCost(
            self.model,
            simulator.base,
            horizon=None if self.differential else self.horizon,
            terminal=terminal,
            budget=budget,
        )


def _least(alternatives: list[Costs]) -> Costs:
    return alternatives[0] if len(alternatives) == 1 else least_of(alternatives)[0]


def _affordable(cost: PolicyCost, candidates: Candidates | None) -> bool:
    """The test of `auto`: from a few starts, the cost is finite and is found within the budget."""
    model = cost.model
    if model.branching > AUTO_TRANSITIONS:
        return False
    if cost.terminal is not None:  # which may be slow, and has no bearing on the size
        cost = PolicyCost(model, cost.policy, horizon=cost.horizon, budget=cost.budget)
    starts = model.initial(np.random.default_rng(0), AUTO_STARTS)
    starts = starts[StateIndex(model.key_for()).add(starts)[1]]  # each once
    own = cost.policy(starts)
    states = starts
    controls = own
    if candidates is not None and candidates.width <= AUTO_CANDIDATES:
        listed, used = candidates(starts[:1], own[:1])
        states = np.concatenate([starts, starts[:1].repeat(used.sum() - 1, axis=0)])
        controls = np.concatenate([own, listed[used][1:]])
    whole_budget = cost.budget
    try:
        cost.budget = AUTO_TRANSITIONS
        # Where outcomes fan out, the base policy is tried alone first, to give up sooner.
        count = len(starts) if model.noise_size else len(states)
        q_factors = exact_q_factors(model, states[:count], controls[:count], cost).cost
        if not np.isfinite(q_factors[: len(starts)]).all():
            return False
        cost.budget = whole_budget
        exact_q_factors(model, states[count:], controls[count:], cost)
    except OverBudgetError:
        return False
    return True


class LookaheadAgent(Planner):
    """A planner that scores what lies beyond its lookahead by a `BaseCost`."""

    def __init__(self, base_cost: BaseCost, time_limit: float | None, seed: int) -> None:
        super().__init__(base_cost.model, base_cost.bases[0], time_limit, seed)
        self.base_cost = base_cost
        self.bases = base_cost.bases
        self.reads = max(base.reads for base in self.bases)
        if base_cost.terminal is not None:
            self.reads = max(self.reads, Reads.KEY)
        self._set_aside: list[PolicyCost] = []

    @property
    def expectation(self) -> str:
        """How expectations are taken, with `auto` settled."""
        return "exact" if self.base_cost.exact_costs else "sample"

    def sample_instead(self) -> None:
        note("exact expectations went over their budget, so the rest of the episode sampled")
        self._set_aside = self.base_cost.exact_costs
        self.base_cost.exact_costs = []

    def reset(self, seed: int | None = None) -> None:
        super().reset(seed)
        if self._set_aside:
            self.base_cost.exact_costs = self._set_aside
            self._set_aside = []

    def with_base_cost(self, base_cost: BaseCost) -> Self:
        twin = copy.copy(self)
        twin.base_cost = base_cost
        twin.bases = base_cost.bases
        twin.base = twin.bases[0]
        twin._set_aside = []
        return twin

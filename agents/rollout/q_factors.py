"""The ways to compute Q(x, u) = E[g(x, u, w) + α J(f(x, u, w))]: exact, sampled or nominal.

J is the base policy's cost. `deeper` gives one more step of lookahead, in which the second control
is minimised over too, and the base policy starts a stage later.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import NamedTuple, TypeAlias

import numpy as np

from ...core.agent import Decision
from ...core.controls import ControlSet
from ...core.errors import InputError
from ...core.model import Model, chunk_rows, chunks
from ...core.numerics import noise
from ...core.numerics.costs import Costs, CostToGo, add, least, least_of
from ...core.numerics.expectations import PolicyCost, exact_q_factors
from ...core.numerics.jit import kernel
from ...core.numerics.simulator import Simulator
from ...core.numerics.state_index import Memo
from ...core.policy import NO_NOISE, Policy
from ...core.problems.wrappers import CertaintyEquivalent
from ...core.types import Controls, Floats, Ints, Key, Mask, States
from ..lookahead import BaseCost

CHUNK_SIMULATIONS = 8192

Minimise: TypeAlias = Callable[[States, "QFactors"], "Choice"]
Estimates: TypeAlias = tuple[Floats, Floats, Floats]
"""The expected cost of each of some controls, its expected violation, and the standard error."""


class Comparison(NamedTuple):
    """Controls for each state of a batch, (batch, places), and their Q-factors."""

    controls: Controls
    tried: Mask
    """The places whose Q-factors this comparison computes. Unused ones hold infinity."""
    cost: Floats
    violation: Floats
    std_error: Floats
    components: Ints | None = None
    """(places,): which component of the control each one varies; -1 if none."""

    @classmethod
    def blank(cls, controls: Controls, tried: Mask, known: Costs | None = None) -> "Comparison":
        """`known` is the first control's Q-factor, where an earlier comparison has found it."""
        cost, violation = np.full((2, *tried.shape), np.inf)
        if known is not None:
            cost[:, 0], violation[:, 0] = known
        return cls(controls, tried, cost, violation, np.zeros(tried.shape))

    def fill(self, places: tuple[Ints, ...], estimates: Estimates) -> None:
        self.cost[places], self.violation[places], self.std_error[places] = estimates

    def least(self) -> Mask:
        """The places that are best, or tie with the best: less violation first, then less cost."""
        return least(self.cost, self.violation)

    def choose(self, places: Ints) -> "Choice":
        at = np.arange(len(places)), places
        return Choice(self.controls[at], Costs(self.cost[at], self.violation[at]), [self])


class Choice(NamedTuple):
    """The control chosen in each state, its Q-factor, and the comparisons that led to it."""

    controls: Controls
    value: Costs
    comparisons: list[Comparison]

    def decision(self, control_set: ControlSet) -> Decision:
        """The choice in a batch of one state. The first control compared is the base policy's."""
        whole = self.comparisons[0]
        if len(self.comparisons) > 1:
            *arrays, components = zip(*self.comparisons, strict=True)
            whole = Comparison(*(np.concatenate(each, axis=1) for each in arrays))
            if components[0] is not None:
                whole = whole._replace(components=np.concatenate(components))
        tried = whole.tried[0].nonzero()[0]
        return Decision(
            action=control_set.action(self.controls[0]),
            base_action=control_set.action(whole.controls[0, 0]),
            controls=whole.controls[0].take(tried, axis=0),
            q_factors=whole.cost.take(tried),
            std_errors=whole.std_error.take(tried),
            components=None if whole.components is None else whole.components[tried],
            violations=whole.violation.take(tried),
        )


class QFactors(ABC):
    """One way to compute Q-factors, for one base policy and one length of lookahead."""

    shallower: "QFactors | None" = None
    """The same with one step of lookahead less."""

    @abstractmethod
    def __call__(self, states: States, controls: Controls) -> Estimates:
        """Q(x, u) for each row."""

    @abstractmethod
    def base_controls(self, states: States) -> Controls:
        """μ(x)."""

    @abstractmethod
    def deeper(self, minimise: Minimise, width: int) -> "QFactors":
        """One more step of lookahead: `minimise` picks the second control.

        It compares about `width` controls in a state, which only sizes the chunks of work.
        """

    def compare(
        self, states: States, controls: Controls, tried: Mask, known: Costs | None = None
    ) -> Comparison:
        """The Q-factors of those of each state's controls that are marked as `tried`."""
        comparison = Comparison.blank(controls, tried, known)
        places = tried.nonzero()
        comparison.fill(places, self(states.take(places[0], axis=0), controls[places]))
        return comparison


@dataclass(eq=False)
class Exact(QFactors):
    """The sum over every outcome. Costs-to-go are kept from one decision to the next."""

    model: Model
    base: Policy
    cost_to_go: CostToGo
    key: Key
    shallower: QFactors | None = None
    _deeper: dict[int, "Exact"] = field(default_factory=dict, init=False)

    def __call__(self, states: States, controls: Controls) -> Estimates:
        cost, violation = exact_q_factors(self.model, states, controls, self.cost_to_go)
        return cost, violation, np.zeros(len(states))

    def base_controls(self, states: States) -> Controls:
        return self.base.controls(states, NO_NOISE)

    def deeper(self, minimise: Minimise, width: int) -> "Exact":
        """J(x) becomes the least Q(x, u)."""
        if width not in self._deeper:
            cost_to_go = remembered(partial(self._least, minimise), self.key, width)
            self._deeper[width] = Exact(self.model, self.base, cost_to_go, self.key, self)
        return self._deeper[width]

    def _least(self, minimise: Minimise, states: States) -> Costs:
        return minimise(states, self).value


@dataclass(eq=False)
class Sampled(QFactors):
    """Q(x, u) ≈ the mean, over simulations, of g(x, u, w₀) + Σ αᵏ g(xₖ, μ(xₖ), wₖ).

    The i-th simulation of every control meets the same random numbers, stream i.
    """

    simulator: Simulator
    simulations: int
    seed: int
    shallower: QFactors | None = None

    def __call__(self, states: States, controls: Controls) -> Estimates:
        return self.go_on(states, controls, np.zeros((3, len(states))), done=0)

    def go_on(self, states: States, controls: Controls, moments: Floats, done: int) -> Estimates:
        """Run the simulations after the first `done`, whose `moments` are as `merge` keeps them."""
        total = self.simulations
        size = min(total, CHUNK_SIMULATIONS, chunk_rows(states))
        for first in range(done, total, size):
            streams = noise.streams(self.seed, first, min(size, total - first))
            for part in chunks(states, size):
                costs, violations = self.simulator.costs(states[part], controls[part], streams)
                merge(moments, part.start, first, costs, violations)
        if total > 1:
            return moments[0], moments[1], np.sqrt(moments[2] / (total * (total - 1)))
        unknown = np.nan if self.simulator.random else 0.0
        return moments[0], moments[1], np.full(len(states), unknown)

    def base_controls(self, states: States) -> Controls:
        return self.simulator.base_controls(states, self.seed)

    def deeper(self, minimise: Minimise, width: int) -> "Sampled":
        """Simulations get one more stage, in which rollout itself picks the control.

        It picks once for each distinct state, and on other simulations than the ones that then
        score it. So that control depends on nothing that lies ahead: it is not clairvoyant.
        """
        second = Memo(partial(self._best, minimise), self.simulator.key, width)
        simulator = replace(self.simulator, next_policies=(second, *self.simulator.next_policies))
        seed = noise.derive("deeper", self.seed)
        return replace(self, simulator=simulator, seed=seed, shallower=self)

    def _best(self, minimise: Minimise, states: States) -> Controls:
        return minimise(states, self).controls


@dataclass(eq=False)
class Nominal(QFactors):
    """Certainty equivalence: after the first stage, every disturbance takes its typical value.

    The first stage stays random, or Q-factors would be blind to the risk of each control.
    """

    model: Model
    later: Sampled
    """Simulates the certainty-equivalent model."""
    simulations: int | None
    """How many samples of the first stage to take; None to list its outcomes."""
    shallower: QFactors | None = None

    def __call__(self, states: States, controls: Controls) -> Estimates:
        cost_to_go = remembered(self._cost_to_go, self.later.simulator.key)
        if self.simulations is None:
            cost, violation = exact_q_factors(self.model, states, controls, cost_to_go)
            return cost, violation, np.zeros(len(states))
        one_stage = Simulator(self.model, self.later.simulator.base, 0, cost_to_go)
        return Sampled(one_stage, self.simulations, self.later.seed)(states, controls)

    def base_controls(self, states: States) -> Controls:
        return self.later.base_controls(states)

    def deeper(self, minimise: Minimise, width: int) -> "Nominal":
        return replace(self, later=self.later.deeper(minimise, width), shallower=self)

    def _cost_to_go(self, states: States) -> Costs:
        count = self.later.simulations  # more than one only if the base policy is random
        total = np.zeros((2, len(states)))
        for stream in noise.streams(self.later.seed, 0, count):
            total += self.later.simulator.cost_to_go(states, np.full(len(states), stream))
        return Costs(*total / count)


@dataclass(eq=False)
class BestOf(QFactors):
    """A superheuristic: Q(x, u) is the least over several base policies."""

    members: Sequence[QFactors]
    shallower: QFactors | None = None

    def __call__(self, states: States, controls: Controls) -> Estimates:
        q = self.compare(states, controls[:, None], np.ones((len(states), 1), bool))
        return q.cost[:, 0], q.violation[:, 0], q.std_error[:, 0]

    def compare(
        self, states: States, controls: Controls, tried: Mask, known: Costs | None = None
    ) -> Comparison:
        comparisons = [each.compare(states, controls, tried, known) for each in self.members]
        _, which = least_of([Costs(q.cost.ravel(), q.violation.ravel()) for q in comparisons])
        estimates = np.array([(q.cost, q.violation, q.std_error) for q in comparisons])
        best = np.take_along_axis(estimates, which.reshape(1, 1, *tried.shape), axis=0)[0]
        return Comparison(controls, tried, *best)

    def base_controls(self, states: States) -> Controls:
        """Those of the member that costs least from each state."""
        if self.shallower is not None:
            return self.shallower.base_controls(states)
        controls = [member.base_controls(states) for member in self.members]
        own = zip(self.members, controls, strict=True)
        _, which = least_of([Costs(*member(states, each)[:2]) for member, each in own])
        return np.stack(controls)[which, np.arange(len(states))]

    def deeper(self, minimise: Minimise, width: int) -> "BestOf":
        return BestOf([member.deeper(minimise, width) for member in self.members], self)


@dataclass(eq=False)
class Estimator:
    """Gives each decision its `QFactors`, by the method that the options name."""

    method: str
    """`auto`, `exact`, `sample` or `nominal`."""
    simulations: int
    sampling: type[Sampled] = Sampled
    lists_first_stage: bool = False
    """Whether `nominal` goes through the first stage's outcomes, or else samples them."""
    _exact: dict[PolicyCost, tuple[int, Exact]] = field(default_factory=dict)

    def __call__(self, base_cost: BaseCost, seed: int) -> QFactors:
        members: list[QFactors]
        if base_cost.exact_costs:
            members = [self._summing(cost) for cost in base_cost.exact_costs]
        else:
            members = [self._simulating(simulator, seed) for simulator in base_cost.simulators]
        return members[0] if len(members) == 1 else BestOf(members)

    def samples(self, base_cost: BaseCost) -> bool:
        """Whether decisions depend on random numbers."""
        lists = bool(base_cost.exact_costs) or (self.method == "nominal" and self.lists_first_stage)
        random_base = any(base.noise_size for base in base_cost.bases)
        return random_base or (base_cost.model.noise_size > 0 and not lists)

    def exactly(self, base_cost: BaseCost) -> "Estimator":
        """This estimator as exact evaluation runs it, where `auto` is exact whatever the size."""
        if self.method in ("auto", "exact"):
            base_cost.settle("exact", 0, None)
        twin = replace(self, _exact={})
        if twin.samples(base_cost):
            raise InputError(
                "Rollout must sample with these options, so it cannot be evaluated exactly. Leave "
                "out simulations, adaptive and expectation."
            )
        return twin

    def _summing(self, cost: PolicyCost) -> Exact:
        """The same object as last time, with what it keeps, unless the problem has changed."""
        revision = cost.revision()
        if cost not in self._exact or self._exact[cost][0] != revision:
            self._exact[cost] = revision, Exact(cost.model, cost.policy, cost, cost.key)
        return self._exact[cost][1]

    def _simulating(self, simulator: Simulator, seed: int) -> QFactors:
        if self.method == "nominal":
            certain = replace(simulator, model=CertaintyEquivalent(simulator.model))
            later = Sampled(certain, self.simulations if certain.random else 1, seed)
            first_stage = None if self.lists_first_stage else self.simulations
            return Nominal(simulator.model, later, first_stage)
        if not simulator.random:
            return Sampled(simulator, 1, seed)
        return self.sampling(simulator, self.simulations, seed)


def remembered(cost_to_go: CostToGo, key: Key, growth: int = 1) -> CostToGo:
    """The same function, computed once for each distinct state."""
    return partial(_from_columns, Memo(partial(_as_columns, cost_to_go), key, growth))


def _as_columns(cost_to_go: CostToGo, states: States) -> Floats:
    return np.array(cost_to_go(states)).T


def _from_columns(memo: Memo, states: States) -> Costs:
    return Costs(*memo(states).T)


@kernel
def merge(moments: Floats, first_row: int, count: int, costs: Floats, violations: Floats) -> None:
    """Add simulations to `moments`, which cover `count` so far.

    Its three rows are the mean cost, the mean violation, and the sum of squared deviations.
    """
    added = costs.shape[1]
    share = added / (count + added)
    for row in range(len(costs)):
        old_mean, old_violation, old_squares = moments[:, first_row + row]
        origin = costs[row, 0] if np.isfinite(costs[row, 0]) else 0.0  # guards against cancellation
        total = squares = 0.0
        for cost in costs[row]:
            total += cost - origin
            squares += (cost - origin) ** 2
        mean = add(origin, total / added)
        squares += (mean - old_mean) ** 2 * count * share - total**2 / added
        moments[0, first_row + row] = add(old_mean * (1 - share), mean * share)
        moments[1, first_row + row] = old_violation * (1 - share) + violations[row] * share
        moments[2, first_row + row] = max(0.0, old_squares + squares)

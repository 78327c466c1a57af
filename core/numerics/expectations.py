"""Exact expectations, over every outcome that a model lists."""

from typing import NamedTuple

import numpy as np

from ..agent import check_time
from ..errors import InputError, OverBudgetError, TooLargeError
from ..model import Model, chunks
from ..policy import NO_NOISE, Policy, Reads
from ..problems.parameters import Watch
from ..types import Controls, Floats, Ints, Mask, States
from .average_cost import EndedError, average_costs, require_going_on
from .costs import TIE, Costs, CostToGo, add_at, no_costs
from .markov_chain import Chain, total_costs
from .state_index import StateIndex, capacity, with_room

MAX_TRANSITIONS = 30_000_000
MAX_DEPTH = 200_000  # states that turn up a few at a time are slow to list
BUDGET_DEPTH = 5_000
FOREVER = 1e7  # the stages for which a difference between two states' gains is counted


class Transitions(NamedTuple):
    """The expected stage cost of each row of a batch, and the outcomes in which play goes on."""

    costs: Floats
    violations: Floats
    rows: Ints
    weights: Floats
    """Probability times discount."""
    states: States


def expand(model: Model, states: States, controls: Controls) -> Transitions:
    """One stage, with every outcome listed."""
    check_time()
    rows, w, probabilities = model.outcomes(states, controls)
    probabilities = np.asarray(probabilities, np.float64)
    before = states.take(rows, axis=0)
    after, costs, done = model.step(before, controls.take(rows, axis=0), w)
    if model.average_cost:
        require_going_on(model, costs, done & (probabilities > 0))
    expected = no_costs(len(states))
    add_at(expected.cost, rows, probabilities, costs)
    if model.has("violation"):
        add_at(expected.violation, rows, probabilities, model.stage_violation(before, after))
    going = np.flatnonzero(~done & (probabilities > 0))
    weights = probabilities[going] * model.discount
    return Transitions(*expected, rows[going], weights, after.take(going, axis=0))


def exact_q_factors(model: Model, states: States, controls: Controls, value: CostToGo) -> Costs:
    """Q(x, u) = E[g(x, u, w) + α J(f(x, u, w))], where J is `value`."""
    q = no_costs(len(states))
    for part in chunks(states, model.branching):
        costs, violations, rows, weights, after = expand(model, states[part], controls[part])
        if len(after):
            later = value(after)
            add_at(costs, rows, weights, later.cost)
            if np.count_nonzero(later.violation):
                add_at(violations, rows, weights, later.violation)
        q.cost[part] = costs
        q.violation[part] = violations
    return q


class PolicyCost:
    """J_μ, found by visiting every state that the policy can reach, and then kept.

    With `average_cost` and no horizon, J_μ is infinite, and the differential cost h_μ takes its
    place. Where the gain depends on the state, the lower gain counts first.

    Args:
        horizon: The policy plays this many stages, and `terminal` is the cost-to-go after them.
        budget: The transitions that one call may take before it raises `OverBudgetError`.
    """

    def __init__(
        self,
        model: Model,
        policy: Policy,
        *,
        horizon: int | None = None,
        terminal: CostToGo | None = None,
        budget: int | None = None,
    ) -> None:
        self.model = model
        self.policy = policy
        self.horizon = horizon
        self.terminal = terminal
        self.budget = budget
        self.key = model.key_for(max(policy.reads, Reads.KEY) if terminal else policy.reads)
        self._index = StateIndex(self.key)
        self._known = no_costs(0)  # by number, with room to spare
        self._per_stage = model.average_cost and horizon is None
        self._gains = no_costs(0)
        self._usual_gain: float | None = None
        self._watch = Watch(model, policy, terminal)
        self._revision = 0
        self.met_infinite_cost = False
        """If not, an infinite J means that the policy never ends."""

    def revision(self) -> int:
        """It grows when the user changes the problem or the policy, and all costs are forgotten."""
        if self._watch.changed():
            self._index.forget(0)
            self._usual_gain = None
            self._revision += 1
        return self._revision

    def __call__(self, states: States) -> Costs:
        numbers = self._solved(states)
        known = Costs(self._known.cost[numbers], self._known.violation[numbers])
        if not self._per_stage:
            return known
        gains = self._gains.cost[numbers]
        finite = gains < np.inf
        if finite.any():
            if self._usual_gain is None:
                self._usual_gain = float(gains[finite.argmax()])
            excess = np.where(finite, gains - self._usual_gain, 0)
            known.cost[:] += FOREVER * excess * (abs(excess) > TIE * abs(self._usual_gain))
        known.violation[:] += FOREVER * self._gains.violation[numbers]
        return known

    def gains(self, states: States) -> Floats:
        """λ_μ, the cost per stage from each state."""
        numbers = self._solved(states)
        return self._gains.cost[numbers]

    def _solved(self, states: States) -> Ints:
        """The number of each state, once its cost is known."""
        self.revision()
        if len(self._index) > capacity(states) // 2:
            self._index.forget(0)
        solved = len(self._index)
        try:
            numbers, fresh = self._number(states, 0)
            if len(fresh):
                self._solve(self._explore(fresh), solved)
                self._watch.excuse()
        except BaseException as error:  # a time limit or Ctrl-C must leave no number without value
            self._index.forget(solved)
            refused = isinstance(error, InputError) and not isinstance(error, EndedError)
            if self.budget is not None and refused:
                raise OverBudgetError(str(error)) from error
            raise
        return numbers

    def _explore(self, frontier: States) -> list[Transitions]:
        """Expand new states, breadth first. In the result, numbers stand in for the states."""
        found: list[Transitions] = []
        stage = transitions = 0
        while len(frontier) and stage != self.horizon:
            stage += 1
            layer = []
            for part in chunks(frontier, self.model.branching):
                controls = self.policy.controls(frontier[part], NO_NOISE)
                step = expand(self.model, frontier[part], controls)
                numbers, fresh = self._number(step.states, stage)
                found.append(step._replace(states=numbers))
                layer.append(fresh)
                transitions += len(numbers)
                self._check_size(transitions, stage, capacity(frontier))
            frontier = np.concatenate(layer)
        if len(frontier):
            costs = self.terminal(frontier) if self.terminal else no_costs(len(frontier))
            found.append(Transitions(*costs, np.empty(0, int), np.empty(0), np.empty(0, int)))
        return found

    def _check_size(self, transitions: int, stage: int, most_states: int) -> None:
        most = min(MAX_TRANSITIONS, self.budget or MAX_TRANSITIONS)
        deepest = BUDGET_DEPTH if self.budget else self.horizon or MAX_DEPTH
        if transitions > most or stage > deepest or len(self._index) > most_states:
            raise TooLargeError(
                f"The policy reaches more than the limit of {most:,} transitions, {most_states:,} "
                f"states or {deepest:,} stages for exact expectations. Sample instead: leave out "
                "--exact, or give rollout expectation=sample."
            )

    def _number(self, states: States, stage: int) -> tuple[Ints, States]:
        """The number of each state, and the states that had none yet, in the order numbered."""
        numbers, fresh = self._index.add(states, 0 if self.horizon is None else stage)
        return numbers, states[fresh]

    def _solve(self, found: list[Transitions], solved: int) -> None:
        """Store the values of the states numbered from `solved` on."""
        firsts = np.cumsum([0] + [len(each.costs) for each in found])
        found = [each._replace(rows=each.rows + firsts[i]) for i, each in enumerate(found)]
        costs, violations, rows, weights, targets = map(np.concatenate, zip(*found, strict=True))
        self.met_infinite_cost |= bool(costs.max() == np.inf)
        old: Mask = targets < solved
        if len(self._index) > len(self._known.cost):
            self._known = Costs(*(with_room(each, len(self._index)) for each in self._known))
        parts = [costs, violations] if self.model.has("violation") else [costs]
        for known, stage_costs in zip(self._known, parts, strict=False):
            add_at(stage_costs, rows[old], weights[old], known[targets[old]])
        count = len(costs)
        new = slice(solved, len(self._index))
        if not self._per_stage:
            chain = _chain(count, rows[~old], targets[~old] - solved, weights[~old])
            for known, stage_costs in zip(self._known, parts, strict=False):
                known[new] = _totals(chain, stage_costs)
            return

        # Each state that was solved before becomes one that stays put, and pays its gain.
        exits, places = np.unique(targets[old], return_inverse=True)
        stays = count + np.arange(len(exits))
        targets = targets - solved
        targets[old] = stays[places]
        weights = np.append(weights, np.ones(len(exits)))
        chain = _chain(
            count + len(exits), np.append(rows, stays), np.append(targets, stays), weights
        )
        if len(self._index) > len(self._gains.cost):
            self._gains = Costs(*(with_room(each, len(self._index)) for each in self._gains))
        for known, gains, stage_costs in zip(self._known, self._gains, parts, strict=False):
            averages = average_costs(chain, np.append(stage_costs, gains[exits]))
            gains[new] = averages.gains[:count]
            known[new] = averages.differential[:count]


def _chain(count: int, rows: Ints, targets: Ints, weights: Floats) -> Chain:
    order = np.argsort(rows, kind="stable")
    return Chain(np.searchsorted(rows[order], np.arange(count + 1)), targets[order], weights[order])


def _totals(chain: Chain, costs: Floats) -> Floats:
    """Exactly 0 where gains and losses cancel."""
    totals = total_costs(chain, costs)
    if costs.min() < 0 < costs.max():
        totals[abs(totals) < TIE * total_costs(chain, abs(costs))] = 0
    return totals

"""The agent that plays the optimal policy."""

import numpy as np

from ...core import checks
from ...core.agent import Decision, PolicyAgent
from ...core.model import Model
from ...core.numerics.markov_chain import endless_cost
from ...core.policy import Reads, batched
from ...core.problems.parameters import Watch
from ...core.types import Controls, Floats, States
from .average_cost import relative_value_iteration
from .backward import backward_dp
from .iteration import optimistic_policy_iteration, policy_iteration, value_iteration
from .solution import Solution
from .table import Table
from .tabulation import MAX_TRANSITIONS, Tabulator, first_states, refuse_average_cost

ITERATIONS = {
    "value-iteration": value_iteration,
    "policy-iteration": policy_iteration,
    "optimistic-policy-iteration": optimistic_policy_iteration,
    "relative-value-iteration": relative_value_iteration,
}
METHODS = ("auto", "backward", *ITERATIONS)
TRIAL_ROUNDS = 32  # of tabulation when the agent is made: enough to see that a size is hopeless


class Optimal(PolicyAgent):
    """Plays optimally, by exact dynamic programming over every reachable state.

    The problem is solved at the first decision, and again if it is changed or a state outside the
    table turns up.

    Args:
        model: A problem that lists its outcomes.
        method: `backward`, `value-iteration`, `policy-iteration`, `optimistic-policy-iteration`,
            or `auto`, which is the first where no state can recur and otherwise the last. For a
            cost per stage, `relative-value-iteration`, which `auto` then is, or `policy-iteration`.
        tolerance: The most by which a cost-to-go may miss the optimum. By default, 1e-10 of a
            typical stage cost.
        max_states: With `max_transitions`, the size past which the problem is refused. By default
            5,000,000, and fewer if states are wide or are Python objects.
        seed: Has no effect, as nothing is random.
    """

    def __init__(
        self,
        model: Model,
        method: str = "auto",
        *,
        tolerance: float | None = None,
        max_states: int | None = None,
        max_transitions: int = MAX_TRANSITIONS,
        seed: int = 0,
    ) -> None:
        super().__init__(model, seed)
        self.method = checks.choice("method", method, METHODS)
        if self.method not in ("auto", "policy-iteration", "relative-value-iteration"):
            refuse_average_cost(model, f"method={self.method}")
        self.tolerance = (
            None if tolerance is None else checks.number("tolerance", tolerance, 1e-300)
        )
        self._limits = max_states, max_transitions
        self._watch = Watch(model)
        self._solved: tuple[Table, Solution] | None = None
        self._begin()

    def solution(self, states: States | None = None) -> Solution:
        """The solution over all that can be reached from the model's starts and these states."""
        if self._watch.changed():
            self._begin()
        if states is not None:
            self._tabulator.include(states)
        table = self._tabulator.table()
        if self._solved is None or self._solved[0] is not table:
            self._solved = table, solve(table, self.method, self.tolerance)
            self._watch.excuse()
        return self._solved[1]

    @batched
    def cost_to_go(self, states: States) -> Floats:
        """J*, as a `Value`; for a cost per stage, the differential cost."""
        return self.solution(states).cost_to_go(states)

    def choose(self, states: States, seed: int) -> Controls:
        return self._to_play(states).policy(states)

    def explain(self, state: States, seed: int) -> Decision:
        solution = self._to_play(state)
        q_factors = solution.q_factors(state)[0]
        possible = np.isfinite(q_factors)
        notes = [] if possible.any() else ["every policy has an infinite cost from here"]
        violation = 0.0
        if solution.violations is not None:
            violation = solution.violations[solution.table.numbers(state)[0]]
            notes += ["every control may violate the constraints"] * bool(violation)
        count = np.count_nonzero(possible)
        return Decision(
            action=self.as_action(solution.policy(state)[0]),
            controls=solution.table.controls[possible],
            q_factors=q_factors[possible],
            std_errors=np.zeros(count),
            notes=tuple(notes),
            violations=np.full(count, violation),
        )

    def _begin(self) -> None:
        self._tabulator = Tabulator(self.model, *self._limits, Reads.STATISTIC)
        self._tabulator.include(first_states(self._tabulator.model))
        self._tabulator.advance(TRIAL_ROUNDS)
        self._solved = None
        self._watch.excuse()

    def _to_play(self, states: States) -> Solution:
        """Where every policy pays for ever, all of them would be "optimal"."""
        solution = self.solution(states)
        if solution.endless is not None and solution.endless[solution.table.numbers(states)].any():
            raise endless_cost("Every policy")
        return solution


def solve(table: Table, method: str = "auto", tolerance: float | None = None) -> Solution:
    if method == "auto" and table.model.average_cost:
        return relative_value_iteration(table, tolerance=tolerance)
    if method == "backward" or (method == "auto" and table.backward_order is not None):
        return backward_dp(table)
    return ITERATIONS.get(method, optimistic_policy_iteration)(table, tolerance=tolerance)

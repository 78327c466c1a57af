"""The agent that plays the optimal policy."""

import numpy as np

from ...core import checks
from ...core.agent import Decision, PolicyAgent
from ...core.model import Model, Summarised
from ...core.types import Controls, Floats, States
from .backward import backward_dp
from .iteration import TOLERANCE, optimistic_policy_iteration, policy_iteration, value_iteration
from .solution import Solution
from .table import Table
from .tabulation import MAX_TRANSITIONS, Tabulator, first_states

ITERATIONS = {
    "value-iteration": value_iteration,
    "policy-iteration": policy_iteration,
    "optimistic-policy-iteration": optimistic_policy_iteration,
}
METHODS = ("auto", "backward", *ITERATIONS)
TRIAL_ROUNDS = 32  # of tabulation when the agent is made: enough to see that a size is hopeless


class Optimal(PolicyAgent):
    """Plays optimally, by exact dynamic programming over every reachable state.

    The problem is solved at the first decision, and again if a state outside the table turns up.

    Args:
        method: `backward`, `value-iteration`, `policy-iteration`, `optimistic-policy-iteration`,
            or `auto`, which is the first where no state can recur and otherwise the last.
        tolerance: The most by which a cost-to-go may miss the optimum.
        max_states: With `max_transitions`, the size past which the problem is refused. By default
            5,000,000, and fewer if states are wide or are Python objects.
        opener: A fixed first control.
    """

    def __init__(
        self,
        model: Model,
        method: str = "auto",
        *,
        tolerance: float = TOLERANCE,
        max_states: int | None = None,
        max_transitions: int = MAX_TRANSITIONS,
        opener: object = None,
        seed: int = 0,
    ) -> None:
        super().__init__(model, seed, opener)
        self.method = checks.choice("method", method, METHODS)
        self.tolerance = checks.number("tolerance", tolerance, 1e-14)
        key = model.sufficient_statistic if isinstance(model, Summarised) else None
        self._tabulator = Tabulator(model, max_states, max_transitions, key)
        self._tabulator.include(first_states(self._tabulator.model))
        self._tabulator.advance(TRIAL_ROUNDS)
        self._solution: Solution | None = None

    def solution(self, states: States | None = None) -> Solution:
        """The solution over all that can be reached from the model's starts and these states."""
        if states is not None:
            self._tabulator.include(states)
        if self._solution is None or len(self._solution.table) < len(self._tabulator.state_index):
            self._solution = solve(self._tabulator.table(), self.method, self.tolerance)
        return self._solution

    def cost_to_go(self, states: States) -> Floats:
        """J*, as a `Value`."""
        return self.solution(states).cost_to_go(states)

    def choose(self, states: States, seed: int) -> Controls:
        return self.solution(states).policy(states)

    def explain(self, states: States, seed: int) -> Decision:
        solution = self.solution(states)
        q_factors = solution.q_factors(states)[0]
        possible = np.isfinite(q_factors)
        return Decision(
            action=self._action(solution.policy(states)[0]),
            controls=solution.table.controls[possible],
            q_factors=q_factors[possible],
            std_errors=np.zeros(possible.sum()),
            notes=() if possible.any() else ("every policy has an infinite cost from here",),
        )


def solve(table: Table, method: str = "auto", tolerance: float = TOLERANCE) -> Solution:
    if method == "backward" or (method == "auto" and table.backward_order is not None):
        return backward_dp(table)
    return ITERATIONS.get(method, optimistic_policy_iteration)(table, tolerance=tolerance)

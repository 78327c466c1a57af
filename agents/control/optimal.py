"""The exact solution of a linear-quadratic problem."""

import numpy as np

from ...core.agent import Decision, PolicyAgent
from ...core.errors import InputError
from ...core.model import Model
from ...core.problems.linear import about, linear_problem
from ...core.types import Controls, Floats, States


class LinearOptimal(PolicyAgent):
    """The finite-horizon Riccati recursion; LQG where measurements are noisy.

    It is optimal only while no bound is reached, so it refuses a state from which one would be.

    Args:
        model: A linear-quadratic problem.
        seed: Has no effect, as nothing is random.
    """

    def __init__(self, model: Model, *, seed: int = 0) -> None:
        super().__init__(model, seed)
        self.problem = problem = linear_problem(model, "optimal")
        K = about(problem.Q_terminal, problem.target)
        self.gains = np.empty((problem.horizon, *problem.affine.B.T.shape))
        """u = gains[stage] @ (x, 1)."""
        self.costs = np.empty((problem.horizon, *K.shape))
        """The expected cost-to-go from each stage, as a quadratic form in (x, 1)."""
        try:
            with np.errstate(over="raise", invalid="raise"):
                for stage in reversed(range(problem.horizon)):
                    self.gains[stage] = problem.affine.gain(K)
                    self.costs[stage] = K = problem.back_up(self.gains[stage], K)
            sound = abs(self.costs[:, :-1, :-1]).max() < 1e12 * problem.riccati.R.max()
        except (FloatingPointError, np.linalg.LinAlgError):
            sound = False
        if not sound:  # a mode that no control reaches has drowned the others in rounding
            problem.riccati.solve()

    def choose(self, states: States, seed: int) -> Controls:
        return np.array([self._solve(state)[0] for state in states])

    def explain(self, states: States, seed: int) -> Decision:
        control, cost = self._solve(states[0])
        return Decision(self.as_action(control), None, control[None], np.array([cost]), np.zeros(1))

    def _solve(self, state: Floats) -> tuple[Floats, float]:
        problem = self.problem
        size = len(self.problem.target)
        z = np.append(state[:size], 1)
        stage = problem.horizon - max(1, int(state[size]))
        if not problem.keeps_bounds(z[:-1], self.gains[stage:]):
            raise InputError(
                "The Riccati solution reaches a bound from this state, so it is not optimal here. "
                "Use mpc, which keeps to the bounds."
            )
        return self.gains[stage] @ z, float(z @ self.costs[stage] @ z)

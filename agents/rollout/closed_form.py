"""Rollout on a linear-quadratic problem with a linear base policy, by the Riccati equation."""

from collections.abc import Callable

import numpy as np

from ...core.model import Model
from ...core.numerics.simulator import Simulator
from ...core.problems.linear import IsLinear, LinearPolicy, LinearProblem, QuadraticValue, about
from ...core.types import Floats, States
from .contract import Choice, Comparison


class ClosedForm:
    """Every cost-to-go is a quadratic form in z = (x, 1), so nothing has to be simulated."""

    def __init__(
        self,
        problem: LinearProblem,
        base: LinearPolicy,
        lookahead: int,
        horizon: int | None,
        terminal: Floats,
    ) -> None:
        self.problem = problem
        self.base = base
        self.lookahead = lookahead
        self.reach = problem.horizon if horizon is None else lookahead + horizon
        # The base policy's cost over 0, 1, 2, ... stages: to the episode's end, or to `terminal`.
        self._tails = {True: [about(problem.Q_terminal, problem.target)], False: [terminal]}

    def __call__(self, states: States, search: Callable[[States], Choice]) -> Choice:
        """A state from which a bound would be reached is left to `search`."""
        choices = [self._solve(state) or search(state[None]) for state in states]
        controls, values, _ = zip(*choices, strict=True)
        return Choice(np.concatenate(controls), np.concatenate(values), choices[0].comparisons)

    def _solve(self, state: Floats) -> Choice | None:
        problem = self.problem
        size = len(self.problem.target)
        z = np.append(state[:size], 1)
        left = max(1, int(state[size]))
        stages = min(left, self.reach)
        minimised = min(stages, self.lookahead)

        gains = np.repeat(self.base.gain[None], stages, axis=0)
        K = self._tail(stages - minimised, ends=left <= self.reach)
        if not np.isfinite(K).all():
            return None
        for stage in reversed(range(minimised)):
            later = K
            gains[stage] = problem.affine.gain(K)
            K = problem.back_up(gains[stage], K)
        if not problem.keeps_bounds(z[:-1], gains):
            return None

        controls = np.array([self.base(state[None])[0], gains[0] @ z])
        offset = controls[0] - controls[1]
        q = z @ K @ z + np.array([offset @ problem.affine.curvature(later) @ offset, 0])
        comparison = Comparison(controls[None], np.ones((1, 2), bool), q[None], np.zeros((1, 2)))
        return Choice(controls[1:], q[1:], [comparison])

    def _tail(self, stages: int, ends: bool) -> Floats:
        costs = self._tails[ends]
        while len(costs) <= stages:
            with np.errstate(over="ignore", invalid="ignore"):  # an unstable base overflows
                costs.append(self.problem.back_up(self.base.gain, costs[-1]))
        return costs[stages]


def closed_form(model: Model, simulator: Simulator, lookahead: int) -> ClosedForm | None:
    """The closed form, if the problem, the base policy and the terminal value have one."""
    base = simulator.base
    terminal = simulator.terminal
    if not (isinstance(model, IsLinear) and isinstance(base, LinearPolicy)):
        return None
    if terminal is None:
        terminal = QuadraticValue(np.zeros_like(model.linear.affine.Q))
    if not isinstance(terminal, QuadraticValue):
        return None
    return ClosedForm(model.linear, base, lookahead, simulator.horizon, terminal.form)

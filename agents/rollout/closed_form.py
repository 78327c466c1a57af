"""Rollout on a linear-quadratic problem with a linear base policy, by the Riccati equation."""

from functools import cached_property

import numpy as np

from ...core.numerics.costs import Costs
from ...core.policy import FunctionValue
from ...core.problems.linear import (
    IsLinear,
    LinearPolicy,
    LinearProblem,
    QuadraticValue,
    about,
    linear_problem,
)
from ...core.types import Floats, States
from ..lookahead import BaseCost
from .continuous import CoordinateSearchRollout
from .q_factors import Choice, Comparison


def has_closed_form(base_cost: BaseCost) -> bool:
    """Whether the problem and the base policy are linear, and any terminal value is quadratic."""
    base, *others = base_cost.bases
    linear = base_cost.model.as_a(IsLinear) is not None and isinstance(base, LinearPolicy)
    return linear and not others and (base_cost.terminal is None or _form(base_cost) is not None)


def _form(base_cost: BaseCost) -> Floats | None:
    terminal = base_cost.terminal
    value = terminal.function if isinstance(terminal, FunctionValue) else None
    return value.form if isinstance(value, QuadraticValue) else None


class ClosedFormRollout(CoordinateSearchRollout):
    """Every cost-to-go is a quadratic form in z = (x, 1), so nothing has to be simulated."""

    base: LinearPolicy

    def look_ahead(self, states: States, seed: int) -> Choice:
        """A state from which a bound would be reached is left to the coordinate search."""
        search = super().look_ahead
        choices = [self._solve(state) or search(state[None], seed) for state in states]
        if len(choices) == 1:
            return choices[0]
        controls = np.concatenate([choice.controls for choice in choices])
        return Choice(controls, Costs(*np.hstack([choice.value for choice in choices])), [])

    @cached_property
    def problem(self) -> LinearProblem:
        return linear_problem(self.model, "rollout")

    @cached_property
    def _tails(self) -> dict[bool, list[Floats]]:
        """The base policy's cost over 0, 1, 2, ... stages: to the end, or to `terminal`."""
        at_the_end = about(self.problem.Q_terminal, self.problem.target)
        terminal = _form(self.base_cost)
        return {True: [at_the_end], False: [0 * at_the_end if terminal is None else terminal]}

    def _solve(self, state: Floats) -> Choice | None:
        problem = self.problem
        size = len(self.problem.target)
        z = np.append(state[:size], 1)
        left = max(1, int(state[size]))
        horizon = self.base_cost.horizon
        stages = left if horizon is None else min(left, self.lookahead + horizon)
        minimised = min(stages, self.lookahead)

        gains = np.repeat(self.base.gain[None], stages, axis=0)
        K = self._tail(stages - minimised, ends=stages == left)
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
        zeros = np.zeros((1, 2))
        comparison = Comparison(controls[None], zeros == 0, q[None], zeros, zeros)
        return Choice(controls[1:], Costs(q[1:], zeros[0, 1:]), [comparison])

    def _tail(self, stages: int, ends: bool) -> Floats:
        costs = self._tails[ends]
        while len(costs) <= stages:
            with np.errstate(over="ignore", invalid="ignore"):  # an unstable base overflows
                costs.append(self.problem.back_up(self.base.gain, costs[-1]))
        return costs[stages]

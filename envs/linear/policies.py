"""The base policies and the terminal value of a linear-quadratic problem.

The stationary Riccati equation is solved on first use, because not every problem has a solution.
"""

from functools import cached_property

import numpy as np

from ...core.problems.linear import LinearPolicy, LinearProblem, QuadraticValue, about
from ...core.types import Floats


def feedback(problem: LinearProblem, gain: Floats | None) -> LinearPolicy:
    """u = gain @ (x - target); with no gain, u = 0."""
    gain = np.zeros(problem.riccati.B.T.shape) if gain is None else gain
    return LinearPolicy(problem, np.column_stack([gain, -gain @ problem.target]))


class Lqr(LinearPolicy):
    """The infinite-horizon optimum about the steady state, clipped to the bounds."""

    def __init__(self, problem: LinearProblem) -> None:
        self.problem = problem

    @cached_property
    def gain(self) -> Floats:
        riccati = self.problem.riccati
        x, u = np.split(self.problem.steady_state(self.problem.target), [len(riccati.A)])
        gain = riccati.gain(riccati.solve())
        return np.column_stack([gain, u - gain @ x])


class RiccatiValue(QuadraticValue):
    """The infinite-horizon cost of the offset from the steady state, with no bounds or noise."""

    def __init__(self, problem: LinearProblem) -> None:
        self.problem = problem

    @cached_property
    def form(self) -> Floats:
        steady = self.problem.steady_state(self.problem.target)
        return about(self.problem.riccati.solve(), steady[: len(self.problem.target)])

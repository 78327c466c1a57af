"""The open-loop problem that MPC solves at each stage."""

from functools import cached_property

import numpy as np

from ...core.errors import InputError
from ...core.problems.linear import LinearProblem
from ...core.types import Floats
from .condensing import Ending, condense
from .program import INSIDE, NOT_FINITE, Program

# When not every constraint can hold, the state bounds give way last.
STATE_GIVE = 1e-4
ENDING_GIVE = 1e-2


class OpenLoopProblem:
    """Minimises Σ (x - target)'Q(x - target) + (u - ū)'R(u - ū) and the ending's cost, in bounds.

    ū is the control that holds the target, so a target that can be held is reached with no offset.
    """

    def __init__(self, problem: LinearProblem, lookahead: int, ending: Ending) -> None:
        self.problem = problem
        self.lookahead = lookahead
        self.ending = ending
        self.n, self.m = problem.riccati.B.shape
        self._form = form = condense(problem, lookahead, ending)
        self._plan_size = form.stages * (self.n + self.m) + self.n
        extra = len(form.ending_rows)

        low = self._lay_out(np.r_[problem.state_min, problem.control_min], np.full(extra, -np.inf))
        high = self._lay_out(np.r_[problem.state_max, problem.control_max], np.full(extra, np.inf))
        low[: self.n], high[: self.n] = -np.inf, np.inf  # the present state is past helping
        if extra:
            high[-extra:] = ending.facets[1] if ending.facets else 0
        self.program = Program(form.by_state, form.by_variable, low, high)
        give = self._lay_out(np.repeat([STATE_GIVE, 0], [self.n, self.m]), [ENDING_GIVE] * extra)
        self._give = give / np.sqrt(form.stiffness)
        self.aim(problem.target)

    def aim(self, target: Floats) -> None:
        """Set the target: one state, or a row for each stage from now, of which the last stays."""
        form = self._form
        self.target = target
        path = np.atleast_2d(target)[: form.stages + 1]
        steady = self.problem.steady_state(path[-1])
        x = steady[: self.n]
        centre = self._lay_out(steady, form.ending_rows @ x)
        self.program.offset[:] = centre - form.by_state @ x
        if target.ndim == 2:
            wanted = np.tile(np.r_[path[-1], steady[self.n :]], (form.stages + 1, 1))
            wanted[: len(path), : self.n] = path
            wanted[: len(path), self.n :] = self.problem.holding_controls(path)
            wanted[-1] = steady
            offsets = (wanted - steady).ravel()[: self._plan_size]
            self.program.offset += form.by_variable @ (form.pull @ offsets)
        if self.ending.at_rest:
            self.program.low[-self.n :] = self.program.high[-self.n :] = x

    def solve(self, x: Floats) -> tuple["OpenLoopProblem", bool]:
        """The planner that holds the plan, and whether the plan keeps every constraint."""
        program = self.program
        lie = program.unconstrained(x)
        if lie == NOT_FINITE:
            raise InputError(f"The state must be finite, not {x}.")
        if lie == INSIDE or program.constrain():
            return self, True
        program.unconstrained(x)
        if program.relax(self._give):
            return self, program.is_inside()
        if self.lookahead == 1 and not self.ending.tail:
            program.unconstrained(x)  # the caller clips the control
            return self, not self._give[program.rows].any()
        # An unstable system that the controls cannot hold outgrows floating point on a long plan.
        self._shorter.aim(self.target)
        return self._shorter.solve(x)

    def plan(self) -> tuple[Floats, Floats]:
        """Copies of the last solution's states and controls."""
        stages = np.resize(self.program.outputs, (self._form.stages + 1, self.n + self.m))
        problem = self.problem
        return stages[:, : self.n], stages[:-1, self.n :].clip(
            problem.control_min, problem.control_max
        )

    @cached_property
    def _shorter(self) -> "OpenLoopProblem":
        tail = self.ending.tail[: len(self.ending.tail) // 2]
        return OpenLoopProblem(
            self.problem, max(1, self.lookahead // 2), self.ending._replace(tail=tail)
        )

    def _lay_out(self, stage: Floats, ending: object) -> Floats:
        """One value for each output, from those for one stage's (x, u) and for the ending."""
        whole = np.empty(self._plan_size + len(self._form.ending_rows))
        whole[: self._plan_size - self.n].reshape(-1, len(stage))[:] = stage
        whole[self._plan_size - self.n : self._plan_size] = stage[: self.n]
        whole[self._plan_size :] = ending
        return whole

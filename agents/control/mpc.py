"""Model predictive control of a linear system within bounds."""

from typing import Any, cast

import numpy as np
from gymnasium import spaces

from ...core import checks
from ...core.agent import Plan, PolicyAgent
from ...core.errors import InfeasibleError, InputError
from ...core.io import matrices
from ...core.model import Model
from ...core.numerics.jit import kernel
from ...core.problems.linear import LinearPolicy, linear_problem
from ...core.types import Array, Controls, Floats, States
from .condensing import Ending
from .open_loop import OpenLoopProblem

ENDINGS = ("riccati", "cost", "origin", "set", "rollout", "none")
MAX_LOOKAHEAD = 2000


class Mpc(PolicyAgent):
    """Plans `lookahead` stages within the bounds, applies the first control, and plans again.

    Args:
        model: A linear-quadratic problem.
        terminal: What follows the lookahead. `riccati`: the unconstrained infinite-horizon cost.
            `cost`: the problem's `Q_terminal`. `origin`: the state must be at rest on the target.
            `set`: it must lie in the invariant set, and pays the Riccati cost. `rollout`: `base`
            plays `horizon` more stages within the bounds, and then pays `Q_terminal`. `none`.
        on_infeasible: If no plan keeps every constraint, `minimize` the violation and flag the
            decision, or `raise`.
        seed: Has no effect, as nothing is random.
    """

    def __init__(
        self,
        model: Model,
        *,
        lookahead: int = 20,
        terminal: str | None = "riccati",
        base: str | None = None,
        horizon: int | None = None,
        on_infeasible: str = "minimize",
        seed: int = 0,
    ) -> None:
        super().__init__(model, seed)
        self.problem = linear_problem(model, "mpc")
        self.lookahead = checks.integer("lookahead", lookahead, 1, MAX_LOOKAHEAD)
        self.terminal = checks.choice("terminal", "none" if terminal is None else terminal, ENDINGS)
        self.on_infeasible = checks.choice("on_infeasible", on_infeasible, ("minimize", "raise"))
        if self.terminal != "rollout" and (base is not None or horizon is not None):
            raise InputError(
                "base and horizon belong to terminal=rollout. The length of the plan is lookahead."
            )
        self._planner = OpenLoopProblem(self.problem, self.lookahead, self._ending(base, horizon))
        self._size = len(self.problem.target)
        self._target = b""
        space = cast(spaces.Box, model.control_space)
        self._low = space.low
        self._high = space.high

    def control(self, x: Any, target: Any = None) -> Floats:
        """The control for the state x, in your own loop.

        `target` holds for this call only. It is one state, or a trajectory with a row for each
        stage from now, of which the last row stays.
        """
        planner, _ = self._solve(self._state(x), target)
        bounds = self.problem.control_min, self.problem.control_max
        return _first_control(planner.program.outputs, self._size, *bounds)

    def plan(self, x: Any, target: Any = None) -> Plan:
        """`control`, with the plan behind it."""
        planner, feasible = self._solve(self._state(x), target)
        trajectory, controls = planner.plan()
        notes = (
            [] if feasible else ["no plan kept every constraint, so the violation was minimised"]
        )
        if planner is not self._planner:
            notes.append("the plan outgrew floating point, so the lookahead was shortened")
        return Plan(
            self.as_action(controls[0]),
            notes=tuple(notes),
            control=controls[0].copy(),
            planned_controls=controls,
            trajectory=trajectory,
            feasible=feasible,
        )

    def reset(self, seed: int | None = None) -> None:
        super().reset(seed)
        self._planner.program.forget()

    def act(self, observation: Any) -> Any:
        """The same action as `decide` gives, without building the plan."""
        if self.observer is not None or np.shape(observation) != (self._size + 1,):
            return super().act(observation)
        planner, _ = self._solve(self._state(observation[:-1]), None)
        return _first_control(planner.program.outputs, self._size, self._low, self._high)

    def choose(self, states: States, seed: int) -> Controls:
        return np.array([self.control(state[: self._size]) for state in states])

    def explain(self, states: States, seed: int) -> Plan:
        return self.plan(states[0, : self._size])

    def _solve(self, x: Floats, target: Any) -> tuple[OpenLoopProblem, bool]:
        if target is not None or self._target:
            self._aim(target)
        planner, feasible = self._planner.solve(x)
        if not feasible and self.on_infeasible == "raise":
            raise InfeasibleError(
                f"The problem is infeasible from x = {x}: no plan of {self.lookahead} stages keeps "
                "every constraint."
            )
        return planner, feasible

    def _aim(self, target: Any) -> None:
        wanted = self.problem.target if target is None else matrices.numbers("target", target)
        is_column = wanted.shape == (self._size, 1)
        if (wanted.ndim == 2 and not is_column) or (self._size == 1 and wanted.size > 1):
            wanted = matrices.matrix("target", wanted, columns=self._size)
        else:
            wanted = matrices.vector("target", wanted, self._size)
        key = b"" if target is None else bytes(wanted.ndim) + wanted.tobytes()
        if key != self._target:
            self._planner.aim(wanted)
            self._target = key

    def _state(self, x: Any) -> Floats:
        if type(x) is np.ndarray and x.dtype == np.float64 and x.shape == (self._size,):
            return x
        if np.size(x := matrices.numbers("The state", x)) != self._size:
            raise InputError(f"The state must have {self._size} entries, not the shape {x.shape}.")
        return x.ravel()

    def _ending(self, base: str | None, horizon: int | None) -> Ending:
        problem = self.problem
        riccati = self.problem.riccati
        match self.terminal:
            case "riccati":
                return Ending(riccati.solve())
            case "cost":
                return Ending(problem.Q_terminal)
            case "origin":  # any cost is 0 there, and a definite one keeps the gains stable
                return Ending(riccati.Q + np.eye(len(riccati.Q)) * riccati.R.max(), at_rest=True)
            case "set":
                from .invariant import invariant_set

                region = invariant_set(self.model)
                return Ending(riccati.solve(), facets=(region.normals, region.offsets))
            case "rollout":
                if not isinstance(policy := self.model.policy(base), LinearPolicy):
                    raise InputError("terminal=rollout needs a linear base policy, such as lqr.")
                stages = checks.integer("horizon", 20 if horizon is None else horizon, 0, 10_000)
                return Ending(problem.Q_terminal, tail=(policy.gain[:, :-1],) * stages)
        return Ending(np.zeros_like(riccati.Q))


@kernel
def _first_control(outputs: Floats, size: int, low: Array, high: Array) -> Array:
    """Within the bounds, and of their type."""
    control = np.empty_like(low)
    for j in range(len(low)):
        control[j] = min(max(outputs[size + j], low[j]), high[j])
    return control

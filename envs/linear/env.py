"""The Gymnasium environment of a linear-quadratic problem."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from scipy.special import ndtri

from ...core.agent import Decision
from ...core.errors import InputError
from ...core.io import matrices
from ...core.types import Array, Controls, Floats, Mask, States
from ..adapters.single import Advance, ProblemEnv
from ..adapters.world import World
from . import kernels
from .model import LinearQuadratic

if TYPE_CHECKING:
    from ..drawing.canvas import Canvas


class System(World[LinearQuadratic]):
    """The truth is the process noise of a replayed run: (episodes, stages, x)."""

    reset_options = ("x0", "disturbances")

    def start(
        self, rng: np.random.Generator, count: int, options: Mapping[str, Any]
    ) -> tuple[States, Array]:
        model = self.model
        script = np.empty((0, self.model.size))
        if options.get("disturbances") is not None:
            script = matrices.matrix("disturbances", options["disturbances"], columns=model.size)
            if len(script) > model.linear.horizon:
                raise InputError(
                    f"disturbances has {len(script)} rows, and horizon is {model.linear.horizon}."
                )
        if options.get("x0") is None:
            states = model.initial(rng, count)
        else:
            x0 = matrices.vector("x0", options["x0"], model.size)
            states = model.start_at(np.tile(x0, (count, 1)), rng)
        return states, np.tile(script, (count, 1, 1))

    def step(
        self, rng: np.random.Generator, states: States, truth: Array, controls: Controls
    ) -> tuple[States, Array, Floats, Mask]:
        """Once the replayed disturbances run out, the problem's own noise takes over."""
        model = self.model
        w = model.disturbance(states, controls, rng.random((len(states), model.noise_size)))
        if truth.shape[1]:
            w[:, : model.size] = truth[:, 0]
            truth = truth[:, 1:]
        states, costs, done = model.step(states, controls, w)
        return states, truth, costs, done


class LinearQuadraticEnv(ProblemEnv[LinearQuadratic]):
    """Steer a linear system to its target at a quadratic cost, within bounds."""

    metadata = ProblemEnv.metadata | {"render_fps": 10}
    model_class = LinearQuadratic
    world_class = System
    line_up: tuple[str, ...] = ("base", "rollout", "mpc", "optimal")
    watched = ("base", "mpc")
    episodes = 1000

    def __init__(self, render_mode: str | None = None, **options: Any) -> None:
        super().__init__(render_mode, **options)
        if options.keys() - {"problem"} or options.get("problem") not in (None, "scalar"):
            # A bound may be reached, where `optimal` refuses and rollout has to search.
            self.line_up = ("base", "mpc")
            self.episodes = 100

    def info(self) -> dict[str, Any]:
        return {"violation": float(self.model.violation(self._states)[0])}

    def as_text(self) -> str:
        state, _, control, _ = self.history[-1]
        lines = [self.status(), f"x = {self.model.describe(state[: self.model.size])}"]
        if control is not None:
            lines.append(f"u = {self.model.describe(control)}")
        return "\n".join([*lines, ""])

    def draw(self) -> "Canvas":
        from .view import draw

        return draw(self)

    def draw_reasoning(self, decision: Decision | None, estimates: Sequence[Array]) -> "Canvas":
        from .view import draw

        return draw(self, decision, estimates)

    def _advance(self, control: Any) -> Advance:
        model = self.model
        if model.noisy or self._truth.size:
            return super()._advance(control)
        normals = ndtri(self.np_random.random(model.noise_size))
        states, cost, done, observation, violation = kernels.advance(
            self._states,
            control,
            normals,
            model.noise_root,
            model.rules,
            model.limits,
            model.max_stages,
        )
        return states, self._truth, cost, done, observation, {"violation": violation}

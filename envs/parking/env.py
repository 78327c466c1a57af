"""The Gymnasium environment of parking."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from ...core import checks
from ...core.agent import Decision
from ...core.types import Array, Controls, Floats, Mask, States
from ..adapters.single import Advance, ProblemEnv
from ..adapters.world import World
from . import kernels
from .kernels import BELIEF, LEFT, SPOT
from .model import Parking
from .tuning import RAW

if TYPE_CHECKING:
    from ..drawing.canvas import Canvas
    from ..drawing.watching import KeyboardController


class Street(World[Parking]):
    """The truth is which spots are free."""

    def __init__(self, model: Parking, observation: str = "belief") -> None:
        super().__init__(model)
        self.raw = checks.choice("observation", observation, ("belief", "raw")) == "raw"
        if self.raw:
            self.observation_space = RAW

    def start(
        self, rng: np.random.Generator, count: int, options: Mapping[str, Any]
    ) -> tuple[States, Array]:
        free = rng.random((count, self.model.spots)) < self.model.stationary
        return self.model.arrive(free[:, 0]), free

    def step(
        self, rng: np.random.Generator, states: States, truth: Array, controls: Controls
    ) -> tuple[States, Array, Floats, Mask]:
        noise = rng.random(truth.shape)
        truth, w = kernels.change_spots(states, controls, truth, noise, self.model.rules)
        states, costs, done = self.model.step(states, controls, w)
        return states, truth, costs, done

    def observe(self, states: States, truth: Array) -> Array:
        seen = self.model.observe(states)
        if self.raw:
            return np.column_stack([seen[:, :BELIEF], kernels.here(states)[2]]).astype(np.float32)
        return seen


class ParkingEnv(ProblemEnv[Parking]):
    """A driver who sees one spot at a time must park cheaply before a deadline."""

    metadata = ProblemEnv.metadata | {"render_fps": 2}
    model_class = Parking
    world_class = Street
    line_up = ("base", "base:policy=threshold", "rollout", "rollout:lookahead=4")
    watched = ("base", "rollout")
    episodes = 2000

    def status(self) -> str:
        return super().status() + f", actions left: {self.state[LEFT]:.0f}" * (not self.done)

    def as_text(self) -> str:
        state = self.state
        free = self.history[-1].truth
        lines = {
            "car": ["v" if spot == state[SPOT] else "" for spot in range(self.model.spots)],
            "truth": ["free" if each else "taken" for each in free],
            "belief": [f"{chance:.0%}" for chance in state[BELIEF:]],
            "cost": [f"{cost:g}" for cost in self.model.costs],
        }
        rows = (f"{name:7}" + "".join(f" {x:>5}" for x in line) for name, line in lines.items())
        return "\n".join([self.status(), *rows, ""])

    def draw(self) -> "Canvas":
        from .view import draw

        return draw(self)

    def draw_reasoning(self, decision: Decision | None, estimates: Sequence[Array]) -> "Canvas":
        from .view import draw

        return draw(self, None if decision is None else decision.action)

    def keyboard_controller(self) -> "KeyboardController":
        from .keyboard import ParkingKeyboard

        return ParkingKeyboard(self)

    def _advance(self, control: Any) -> Advance:
        if self.world.raw:  # type: ignore[attr-defined]
            return super()._advance(control)
        model = self.model
        noise = self.np_random.random(self._truth.shape)
        states, free, cost, done, observation, mask = kernels.advance(
            self._states, self._truth, control, noise, model.rules, model.costs, model.scale
        )
        return states, free, cost, done, observation, {"action_mask": mask}

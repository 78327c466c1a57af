"""The Gymnasium environment of cruise control."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from ...core.agent import Decision
from ...core.types import Array
from ..adapters.single import Advance, ProblemEnv
from ..adapters.world import World
from . import kernels
from .kernels import SPEED, TARGET, A, B
from .model import CruiseControl

if TYPE_CHECKING:
    from ..drawing.canvas import Canvas


class CruiseControlEnv(ProblemEnv[CruiseControl]):
    """Hold a car at its target speed while its drag and power change without notice."""

    metadata = ProblemEnv.metadata | {"render_fps": 20}
    model_class = CruiseControl
    world_class = World[CruiseControl]
    line_up = ("pid", "adaptive-lqr", "adaptive-rollout", "belief-lookahead", "oracle")
    watched = ("pid", "adaptive-rollout")
    episodes = 300

    def as_text(self) -> str:
        speed, target, a, b = self.state[[SPEED, TARGET, A, B]]
        return f"{self.status()}\nspeed {speed:.2f}, target {target:.2f}, a {a:.3f}, b {b:.2f}\n"

    def draw(self) -> "Canvas":
        from .view import draw

        return draw(self)

    def draw_reasoning(self, decision: Decision | None, estimates: Sequence[Array]) -> "Canvas":
        from .view import draw

        return draw(self, estimates)

    def _advance(self, control: Any) -> Advance:
        noise = self.np_random.random(kernels.DRAWS)
        rules = self.model.rules
        states, cost, done, observation = kernels.advance(self._states, control, noise, rules)
        return states, self._truth, cost, done, observation, {}

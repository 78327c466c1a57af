"""The Gymnasium environment of spiders and flies."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np

from ...core.agent import Decision
from ...core.errors import InputError
from ...core.types import Array, States
from ..adapters.single import Advance, ProblemEnv
from ..adapters.world import World
from . import kernels
from .model import SpidersAndFlies

if TYPE_CHECKING:
    from ..drawing.canvas import Canvas
    from ..drawing.watching import KeyboardController


class Grid(World[SpidersAndFlies]):
    reset_options = ("spiders", "flies")

    def start(
        self, rng: np.random.Generator, count: int, options: Mapping[str, Any]
    ) -> tuple[States, Array]:
        states, truth = super().start(rng, count, options)
        given = [name for name in self.reset_options if name in options]
        if len(given) == 1 and (given != ["flies"] or self.model.start != "corner"):
            raise InputError("Give the cells of both the spiders and the flies.")
        if given:
            spiders = self._cells(options, "spiders", self.model.spiders)
            flies = self._cells(options, "flies", self.model.flies)
            if (spiders[:, None] == flies).all(axis=2).any():
                raise InputError("A fly cannot start on a spider's cell.")
            states[:] = np.concatenate([spiders, flies]).ravel()
        return states, truth

    def _cells(self, options: Mapping[str, Any], name: str, count: int) -> Array:
        cells = np.array(options.get(name, [[0, 0]] * count), object)
        if cells.shape != (count, 2) or not all(x in range(self.model.size) for x in cells.flat):
            raise InputError(
                f"{name} must be {count} pairs [row, col] of whole numbers from 0 to "
                f"{self.model.edge}."
            )
        return cells


class SpidersAndFliesEnv(ProblemEnv[SpidersAndFlies]):
    """A team of spiders catches flies that move at random, as quickly as it can."""

    model_class = SpidersAndFlies
    world_class = Grid
    line_up = ("base", "multiagent-rollout")
    episodes = 400
    play_options: ClassVar = {"size": 8, "spiders": 3, "flies": 3}
    """The options of `rollahead play`, unless it is given others."""

    def as_text(self) -> str:
        spiders, flies = kernels.pieces(self.state, self.model.spiders, self.model.size)
        grid = np.full((self.model.size, self.model.size), ".")
        for row, col in flies:
            grid[row, col] = "F"
        for row, col in spiders:
            grid[row, col] = "S"
        return "\n".join([self.status(), *map(" ".join, grid), ""])

    def draw(self) -> "Canvas":
        from .view import draw

        return draw(self)

    def draw_reasoning(self, decision: Decision | None, estimates: Sequence[Array]) -> "Canvas":
        from .view import draw

        return draw(self) if decision is None else draw(self, decision.action, decision.base_action)

    def keyboard_controller(self) -> "KeyboardController":
        from .keyboard import SpidersKeyboard

        return SpidersKeyboard(self)

    def _advance(self, control: Any) -> Advance:
        noise = self.np_random.random(self.model.flies)
        edge = self.model.edge
        states, done, observation, mask = kernels.advance(self._states, control, noise, edge)
        return states, self._truth, 1.0, done, observation, {"action_mask": mask}

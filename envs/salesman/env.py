"""The Gymnasium environment of the traveling salesman."""

from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from ...core.types import Array, Floats, Mask, States
from ..adapters.single import ProblemEnv
from ..adapters.world import World
from .kernels import PLACES, RISK
from .model import TravelingSalesman

if TYPE_CHECKING:
    from ..drawing.canvas import Canvas

LANDMARKS = 50


class Tours(World[TravelingSalesman]):
    def infos(self, states: States, ended: Mask) -> dict[str, Array]:
        """The budget is judged when the tour is complete."""
        if self.model.budget is None:
            return {}
        excess = np.zeros(len(states))
        if ended.any():
            excess[ended] = self.model.violation(states[ended])
        return {"risk": states[:, RISK].astype(float), "violation": excess}


class TravelingSalesmanEnv(ProblemEnv[TravelingSalesman]):
    """Find the shortest tour through all the cities, within an optional budget of risk."""

    metadata = ProblemEnv.metadata | {"render_fps": 8}
    model_class = TravelingSalesman
    world_class = Tours

    def __init__(self, render_mode: str | None = None, **options: Any) -> None:
        super().__init__(render_mode, **options)
        distances = self.model.distances
        search = "two-opt" if np.array_equal(distances, distances.T) else "or-opt"
        self.episodes = 100 if self.model.random else 1
        if self.model.budget is None:
            best = f"rollout:base={search},shortlist=5"
            self.line_up = ("base", "rollout", f"base:policy={search}", best)
            self.watched = self.line_up[2:]

    def info(self) -> dict[str, Any]:
        if self.model.budget is None:
            return super().info()
        excess = float(self.model.violation(self._states)[0]) if self.done else 0.0
        return super().info() | {"risk": float(self._states[0, RISK]), "violation": excess}

    def status(self) -> str:
        length = sum(moment.cost for moment in self.history)
        length -= self.model.penalty * (self.info().get("violation", 0) > 0)
        shown = f"{length:.4g}" if length < 1000 else f"{length:,.0f}"
        text = f"{len(self.history):,} of {self.model.cities:,} cities, length {shown}"
        return text + (f", {self._risk()}" if self.model.budget is not None else "")

    def answer(self) -> str:
        tour = self.model.solution(self.state)
        separator = ", " if isinstance(tour[0], str) else " "
        text = separator.join(map(str, [*tour, *tour[: self.done]]))
        return text + (f"\n{self._risk()}" if self.model.budget is not None else "")

    def as_text(self) -> str:
        return f"{self.status()}\n{self.answer().splitlines()[0]}\n"

    def points(self) -> Floats:
        """Where to draw each city."""
        if self.model.random:
            return self.state[PLACES + self.model.cities :].reshape(-1, 2)
        return self._layout if self.model.points is None else self.model.points

    def draw(self) -> "Canvas":
        from .view import draw

        return draw(self, self.points())

    @cached_property
    def _layout(self) -> Floats:
        """Points about as far apart as the matrix says: multidimensional scaling on landmarks."""
        distances = self.model.distances
        step = 1 + self.model.cities // LANDMARKS
        apart = distances[:, ::step] + distances[::step].T
        squares = np.minimum(apart, 4 * np.median(apart[apart > 0]) if apart.any() else 0) ** 2
        centred = squares - squares.mean(axis=0) - squares.mean(axis=1)[:, None] + squares.mean()
        axes, spreads, _ = np.linalg.svd(centred, full_matrices=False)
        return axes[:, :2] * np.sqrt(spreads[:2])

    def _risk(self) -> str:
        return f"risk {self._states[0, RISK]:.6g} of a budget of {self.model.budget:g}"

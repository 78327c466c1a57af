"""The base policy and the terminal value of spiders and flies."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from ...core.types import Controls, Floats, States, Streams
from . import kernels

if TYPE_CHECKING:
    from .model import SpidersAndFlies


@dataclass(frozen=True)
class NearestFly:
    """Each spider heads for its nearest free fly, along the axis with the larger gap."""

    model: "SpidersAndFlies"

    def __call__(self, states: States) -> Controls:
        return kernels.chase(self.model.narrow(states), self.model.spiders, self.model.edge)


class CompiledNearestFly(NearestFly):
    def simulate(
        self, states: States, controls: Controls, streams: Streams, stages: int
    ) -> tuple[Floats, int]:
        return kernels.simulate(states, controls, streams, stages, self.model.edge)


@dataclass(frozen=True)
class FarthestFly:
    """The largest distance from a free fly to its nearest spider."""

    model: "SpidersAndFlies"

    def __call__(self, states: States) -> Floats:
        rows = states[:, ::2].astype(np.int32)
        cols = states[:, 1::2].astype(np.int32)
        spiders = self.model.spiders
        farthest = np.zeros(len(states))
        for fly, free in enumerate(self.model.free(states).T, spiders):
            gaps = abs(rows[:, :spiders] - rows[:, [fly]]) + abs(cols[:, :spiders] - cols[:, [fly]])
            farthest = np.maximum(farthest, gaps.min(axis=1) * free)
        return farthest

"""The base policy and the terminal value of spiders and flies."""

from dataclasses import dataclass

import numpy as np

from ...core.policy import Policy
from ...core.types import Controls, Floats, States
from . import kernels


@dataclass(frozen=True)
class NearestFly(Policy):
    """Each spider heads for its nearest free fly, along the axis with the larger gap."""

    spiders: int
    edge: int
    dtype: type

    def controls(self, states: States, noise: Floats) -> Controls:
        return kernels.chase(states.astype(self.dtype, copy=False), self.spiders, self.edge)


def farthest_fly(states: States, spiders: int, edge: int) -> Floats:
    """The largest distance from a free fly to its nearest spider."""
    rows = states[:, ::2].astype(np.int32)
    cols = states[:, 1::2].astype(np.int32)
    farthest = np.zeros(len(states))
    for fly in range(spiders, rows.shape[1]):
        gaps = abs(rows[:, :spiders] - rows[:, [fly]]) + abs(cols[:, :spiders] - cols[:, [fly]])
        farthest = np.maximum(farthest, gaps.min(axis=1) * (rows[:, fly] <= edge))
    return farthest

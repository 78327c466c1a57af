"""What a trainer is given, and what training produces."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from ...core.types import Array, Floats
from .network import Network
from .preprocessor import Preprocessor


@dataclass(frozen=True, eq=False)
class Run:
    """A training run after one of its updates: enough to play, and to go on training."""

    description: Mapping[str, Any]
    """The content of `agent.json`."""
    preprocessor: Preprocessor
    policy: Network
    value: Network | None = None
    """The cost-to-go, in the problem's own units."""
    training: Mapping[str, Array] = field(default_factory=dict)
    """The trainer's own state, such as its optimiser's moments."""
    curve: Floats = field(default_factory=lambda: np.empty((0, 3)))
    """For each update: the steps and seconds so far, and the mean cost of episodes, or NaN."""

    @property
    def points(self) -> Floats:
        """The rows of the curve that have a cost."""
        return self.curve[np.isfinite(self.curve[:, 2])]

    @property
    def steps(self) -> int:
        return int(self.curve[-1, 0]) if len(self.curve) else 0

    @property
    def seconds(self) -> float:
        return float(self.curve[-1, 1]) if len(self.curve) else 0.0

    @property
    def masked(self) -> bool:
        """Whether the policy was trained to choose among the legal controls only."""
        return bool(self.description["masked"])


class Update(NamedTuple):
    """What a trainer reports each time that it has improved the networks."""

    steps: int
    mean_costs: Floats
    """For the latest updates, this one last. Episodes may outlast the update that began them."""
    policy: Network
    value: Network | None
    training: Mapping[str, Array]


class Job(NamedTuple):
    """A trainer's orders: go on from `start` until there have been `steps` in all."""

    preprocessor: Preprocessor
    start: Run | None
    steps: int
    seed: int
    report: Callable[[Update], None]

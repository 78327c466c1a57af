"""The base policies of cruise control. They act on a state, and so on an agent's estimate."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

from ...core.problems.plants import regulate
from ...core.types import Controls, Floats, States, Streams
from . import kernels

if TYPE_CHECKING:
    from .model import CruiseControl


@dataclass(frozen=True)
class Feedback:
    """The steady control, plus a fixed gain times the speed's error."""

    model: "CruiseControl"
    gain: float

    def __call__(self, states: States) -> Controls:
        return kernels.feedback(states, self.gain)


class CompiledFeedback(Feedback):
    def simulate(
        self, states: States, controls: Controls, streams: Streams, stages: int
    ) -> tuple[Floats, int]:
        rules = self.model.rules
        draws = self.model.noise_size
        stages = min(stages, rules.horizon)
        return kernels.simulate(states, controls, streams, stages, self.gain, rules, draws)


@dataclass(frozen=True)
class Lqr:
    """The steady control, plus the optimal gain for the state's own a and b."""

    model: "CruiseControl"

    def __call__(self, states: States) -> Controls:
        controls, _, _ = regulate(self.model.plants(states), self.model.control_weight)
        return controls.clip(-1, 1)[:, None]

"""The base policies of cruise control. They act on a state, and so on an agent's estimate."""

from dataclasses import dataclass

from ...core.policy import Policy
from ...core.problems.plants import Plants, regulate
from ...core.types import Controls, Floats, States
from . import kernels
from .kernels import SPEED, TARGET, A, B


def plants_in(states: States) -> Plants:
    return Plants(states[:, SPEED], states[:, TARGET], states[:, A], states[:, B])


@dataclass(frozen=True)
class Feedback(Policy):
    """The steady control, plus a fixed gain times the speed's error."""

    gain: float

    def controls(self, states: States, noise: Floats) -> Controls:
        return kernels.feedback(states, self.gain)


@dataclass(frozen=True)
class OptimalFeedback(Policy):
    """The steady control, plus the optimal gain for the state's own a and b."""

    control_weight: float

    def controls(self, states: States, noise: Floats) -> Controls:
        controls, _, _ = regulate(plants_in(states), self.control_weight)
        return controls.clip(-1, 1)[:, None]

"""What a model of one uncertain, first-order plant tells the adaptive controllers."""

from typing import NamedTuple, Protocol, runtime_checkable

import numpy as np

from ..errors import InputError
from ..model import Model
from ..numerics.jit import kernel
from ..policy import Policy
from ..types import Array, Floats, States


class Plants(NamedTuple):
    """A batch of plants x' = ax + bu, each with the stage cost (x' - target)² + ru²."""

    x: Floats
    target: Floats
    a: Floats
    b: Floats


class PidTuning(NamedTuple):
    kp: float
    ki: float
    kd: float


@runtime_checkable
class UncertainPlant(Protocol):
    """A model whose `a` and `b` are hidden. Its observer is a `Belief`."""

    control_weight: float
    """r."""
    pid_tuning: PidTuning
    robust_gain: float
    """A gain that is stable for every a and b that can occur."""

    def plants(self, states: States) -> Plants: ...

    def typical(self, observation: Array) -> Plants:
        """The measured x and the target, with a and b from the middle of their ranges."""

    def frozen(self) -> Model:
        """The model with no noise, in which a, b and the target stay as they are."""

    def feedback(self, gain: float) -> Policy:
        """The steady control for the state's own a and b, plus gain · (x - target)."""


class Belief(Protocol):
    def hypotheses(self) -> tuple[Plants, Floats]:
        """The plants that may be the real one, with their probabilities."""


def uncertain_plant(model: Model, agent: str) -> UncertainPlant:
    plant: UncertainPlant | None = model.as_a(UncertainPlant)
    if plant is None:
        raise InputError(f"{agent} needs a plant with unknown parameters, such as CruiseControl.")
    return plant


@kernel
def regulate(plants: Plants, r: float) -> tuple[Floats, Floats, Floats]:
    """Each plant's LQR control about its steady state, its gain, and its Q-factor's curvature.

    K solves K = a²rK / (r + b²K) + 1. Then L = -abK / (r + b²K), and the curvature is r + b²K.
    """
    x, target, a, b = plants
    controls = np.empty(len(x))
    gains = np.empty(len(x))
    curvatures = np.empty(len(x))
    for k in range(len(x)):
        half = (b[k] ** 2 + (a[k] ** 2 - 1) * r) / 2
        reach = half + np.sqrt(half**2 + b[k] ** 2 * r)  # b²K
        curvatures[k] = r + reach
        gains[k] = -a[k] * reach / (b[k] * curvatures[k])
        controls[k] = (1 - a[k]) * target[k] / b[k] + gains[k] * (x[k] - target[k])
    return controls, gains, curvatures

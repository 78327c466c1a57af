"""What a problem may tell the agents that learn on it."""

from collections.abc import Mapping
from types import MappingProxyType
from typing import Any, NamedTuple, Protocol, runtime_checkable

from gymnasium import spaces

from ..model import Model
from ..types import Array, Floats

Settings = Mapping[str, Mapping[str, Any]]


class Tuning(NamedTuple):
    settings: Settings = MappingProxyType({})
    """By algorithm. Those under `actor-critic` hold for every kind of PPO, and for A2C."""
    typical: tuple[Floats, Floats] | None = None
    """The centre and spread of each entry of the observation. By default, those of random play."""
    control_features: Array | None = None
    """(features, controls). A network scores features, and each control gets the sum of its own."""
    raw_space: spaces.Space[Any] | None = None
    """That of the observation which the environment offers to recurrent policies, if it has one."""


@runtime_checkable
class Tuned(Protocol):
    def tuning(self) -> Tuning: ...


def tuning_of(model: object) -> Tuning:
    problem = model.unwrapped if isinstance(model, Model) else None
    return problem.tuning() if isinstance(problem, Tuned) else Tuning()

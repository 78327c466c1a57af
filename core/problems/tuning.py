"""What a problem may tell the agents that learn on it."""

from collections.abc import Mapping
from types import MappingProxyType
from typing import Any, NamedTuple, Protocol, runtime_checkable

from gymnasium import spaces

from ..model import Model
from ..types import Array, Floats
from .features import needs_features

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
    if isinstance(problem, Tuned):
        return problem.tuning()
    if isinstance(model, Model) and needs_features(model):
        return _of_plain_class(model)
    return Tuning()


def _of_plain_class(model: Model) -> Tuning:
    """Its own discount, and fewer of the steps that each take a search."""
    return Tuning(
        {
            "actor-critic": {"gamma": model.discount} if model.discount < 1 else {},
            "imitation": {"steps": 10_000, "n_envs": 32, "n_epochs": 20, "batch_size": 128},
            "policy-iteration": {"steps": 50_000, "n_envs": 64, "n_epochs": 10, "batch_size": 128},
        }
    )

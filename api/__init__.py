"""Rollout and its relatives, on Gymnasium environments with clone-able models.

Importing this package only registers the environments. Everything else loads on first use.
"""

import importlib
from typing import TYPE_CHECKING, Any

from . import registration

if TYPE_CHECKING:
    from .agents.base import BaseAgent as BaseAgent
    from .agents.base import RandomAgent as RandomAgent
    from .agents.rollout import MultiagentRollout as MultiagentRollout
    from .agents.rollout import Rollout as Rollout
    from .catalogue import make_agent as make_agent
    from .core.agent import Agent as Agent
    from .core.agent import Decision as Decision
    from .core.errors import InputError as InputError
    from .core.errors import TooLargeError as TooLargeError
    from .core.evaluation import evaluate as evaluate
    from .core.model import FiniteModel as FiniteModel
    from .core.model import Model as Model
    from .core.model import Outcomes as Outcomes
    from .core.plain import lift as lift
    from .core.result import Result as Result
    from .envs.adapter import ModelEnv as ModelEnv
    from .envs.parking.model import Parking as Parking
    from .envs.spiders.model import SpidersAndFlies as SpidersAndFlies
    from .envs.wordle.model import Wordle as Wordle

__version__ = "0.1.0"

_HOMES = {
    "agents.base": ("BaseAgent", "RandomAgent"),
    "agents.rollout": ("MultiagentRollout", "Rollout"),
    "catalogue": ("make_agent",),
    "core.agent": ("Agent", "Decision"),
    "core.errors": ("InputError", "TooLargeError"),
    "core.evaluation": ("evaluate",),
    "core.model": ("FiniteModel", "Model", "Outcomes"),
    "core.plain": ("lift",),
    "core.result": ("Result",),
    "envs.adapter": ("ModelEnv",),
    "envs.parking.model": ("Parking",),
    "envs.spiders.model": ("SpidersAndFlies",),
    "envs.wordle.model": ("Wordle",),
}
__all__ = [name for names in _HOMES.values() for name in names]


def __getattr__(name: str) -> Any:
    for home, names in _HOMES.items():
        if name in names:
            return getattr(importlib.import_module(f".{home}", __name__), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})


registration.register_all()

"""Rollout and its relatives, on Gymnasium environments with clone-able models.

Importing this package only registers the environments. Everything else loads on first use.
"""

import importlib
from typing import TYPE_CHECKING, Any

from . import registration

if TYPE_CHECKING:
    from .agents.base import BaseAgent as BaseAgent
    from .agents.base import RandomAgent as RandomAgent
    from .agents.control.adaptive import AdaptiveLqr as AdaptiveLqr
    from .agents.control.adaptive import AdaptiveRollout as AdaptiveRollout
    from .agents.control.adaptive import BeliefLookahead as BeliefLookahead
    from .agents.control.adaptive import Oracle as Oracle
    from .agents.control.adaptive import Pid as Pid
    from .agents.control.invariant import invariant_set as invariant_set
    from .agents.control.mpc import InfeasibleError as InfeasibleError
    from .agents.control.mpc import Mpc as Mpc
    from .agents.control.optimal import LinearOptimal as LinearOptimal
    from .agents.control.shooting import Cem as Cem
    from .agents.control.shooting import Mppi as Mppi
    from .agents.rollout import MultiagentRollout as MultiagentRollout
    from .agents.rollout import Rollout as Rollout
    from .catalogue import make_agent as make_agent
    from .core.agent import Agent as Agent
    from .core.agent import Decision as Decision
    from .core.agent import Plan as Plan
    from .core.errors import InputError as InputError
    from .core.errors import TooLargeError as TooLargeError
    from .core.evaluation import evaluate as evaluate
    from .core.model import FiniteModel as FiniteModel
    from .core.model import Model as Model
    from .core.model import Outcomes as Outcomes
    from .core.plain import lift as lift
    from .core.result import Result as Result
    from .envs.adapter import ModelEnv as ModelEnv
    from .envs.cruise.model import CruiseControl as CruiseControl
    from .envs.linear.model import LinearQuadratic as LinearQuadratic
    from .envs.parking.model import Parking as Parking
    from .envs.spiders.model import SpidersAndFlies as SpidersAndFlies
    from .envs.wordle.model import Wordle as Wordle

__version__ = "0.1.0"

_HOMES = {
    "agents.base": ("BaseAgent", "RandomAgent"),
    "agents.control.adaptive": (
        "AdaptiveLqr",
        "AdaptiveRollout",
        "BeliefLookahead",
        "Oracle",
        "Pid",
    ),
    "agents.control.invariant": ("invariant_set",),
    "agents.control.mpc": ("InfeasibleError", "Mpc"),
    "agents.control.optimal": ("LinearOptimal",),
    "agents.control.shooting": ("Cem", "Mppi"),
    "agents.rollout": ("MultiagentRollout", "Rollout"),
    "catalogue": ("make_agent",),
    "core.agent": ("Agent", "Decision", "Plan"),
    "core.errors": ("InputError", "TooLargeError"),
    "core.evaluation": ("evaluate",),
    "core.model": ("FiniteModel", "Model", "Outcomes"),
    "core.plain": ("lift",),
    "core.result": ("Result",),
    "envs.adapter": ("ModelEnv",),
    "envs.cruise.model": ("CruiseControl",),
    "envs.linear.model": ("LinearQuadratic",),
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

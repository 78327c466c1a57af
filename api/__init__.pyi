"""The public names. Each loads on first use."""

from . import newton as newton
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

__version__: str

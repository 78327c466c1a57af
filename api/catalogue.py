"""The agents by name."""

import os
import pkgutil
import re
from collections.abc import Callable, Container
from typing import Any

import gymnasium as gym

from . import own
from .agents.base import WithOpener
from .core import checks
from .core.agent import Agent
from .core.errors import InputError, nearest, unknown
from .core.evaluation.evaluate import check_fit
from .core.model import Model
from .core.problems.linear import IsLinear
from .core.problems.spaces_only import misleads_policies
from .environments import model_of
from .specs import parse_agent

AgentMaker = Callable[..., Agent]
PATH = re.compile(r"[^=+(][^=+]*[/\\][^=+]*|[/\\].*")  # with a slash, and no agent's options

AGENTS: dict[str, str | AgentMaker] = {
    "random": "base:RandomAgent",
    "base": "base:BaseAgent",
    "rollout": "rollout:Rollout",
    "multiagent-rollout": "rollout:MultiagentRollout",
    "optimal": "exact:Optimal",
    "mcts": "search:Mcts",
    "deepening": "search:Deepening",
    "incremental": "search:Incremental",
    "mpc": "control.mpc:Mpc",
    "cem": "control.shooting:Cem",
    "mppi": "control.shooting:Mppi",
    "pid": "control.adaptive:Pid",
    "adaptive-lqr": "control.adaptive:AdaptiveLqr",
    "adaptive-rollout": "control.adaptive:AdaptiveRollout",
    "belief-lookahead": "control.adaptive:BeliefLookahead",
    "oracle": "control.adaptive:Oracle",
    "trained": "learning:TrainedAgent",
}


def register_agent(name: str, maker: AgentMaker) -> None:
    """Make an agent of your own available by name, wherever a built-in one is.

    Args:
        name: Letters, digits and hyphens, such as `beam-search`.
        maker: A subclass of `Agent`, or a function that returns an agent. It takes the model first.
            Its keywords with defaults are the agent's options.
    """
    if not (isinstance(name, str) and re.fullmatch(r"[A-Za-z][\w-]*", name)):
        raise InputError(f"register_agent takes a name such as 'beam-search' first, not {name!r}.")
    name = name.lower().replace("_", "-")
    if isinstance(AGENTS.get(name), str):
        raise InputError(f"The name {name} belongs to a built-in agent.")
    AGENTS[name] = _checked_maker(name, maker)


def agent_class(name: str, model: Model | None = None) -> AgentMaker:
    """What makes the agent that a name, or `module:Class`, stands for."""
    if own.is_reference(name):
        if (agent := name.partition(":")[0]).lower() in AGENTS:  # as in rollout:adaptive
            raise InputError(f"An option is written KEY=VALUE, not {name[len(agent) + 1 :]!r}.")
        own.module_of(name)  # importing it may register the name
        if (short := name.rpartition(":")[2]) not in AGENTS:
            return _checked_maker(name, own.load(name))
        name = short
    home = AGENTS[name := checks.choice("agent", name, AGENTS)]
    if not isinstance(home, str):
        return home
    if name == "optimal" and model is not None and model.as_a(IsLinear):
        home = "control.optimal:LinearOptimal"
    return pkgutil.resolve_name(f"rollahead.agents.{home}")


def _checked_maker(name: str, maker: Any) -> AgentMaker:
    if not callable(maker) or (isinstance(maker, type) and not issubclass(maker, Agent)):
        raise InputError(
            f"{name} must be a subclass of rollahead.Agent, or a function that returns an agent, "
            f"and is {maker!r}."
        )
    if missing := sorted(getattr(maker, "__abstractmethods__", ())):
        raise InputError(f"{name} must have the method {' and '.join(missing)}.")
    return maker


def make_agent(name: str, env: gym.Env[Any, Any] | Model, seed: int = 0, **options: Any) -> Agent:
    """An agent for an environment, or for a bare model.

    Args:
        name: A built-in or registered agent's, or `module:Class`. It may carry options as on the
            command line: `rollout:lookahead=2`.
        env: A Gymnasium environment, or a model.
        seed: Seeds the agent's random numbers.
        options: The agent's own, and `opener`, a fixed first control. `base` may name another
            agent, in brackets if it has options: `rollout:base=(rollout:lookahead=2)`. `base`,
            `policy` and `terminal` may name a function of your own, as `module:name`, or a
            training run's folder, and a policy may be any object with `predict`.
    """
    if not isinstance(name, str):
        raise InputError(f"make_agent takes the agent's name first, not {type(name).__name__}.")
    name, typed = parse_agent(name)
    model = _model_for(name, env)
    maker = agent_class(name, model)
    takes = checks.keywords(maker)
    options = ({"seed": seed} if "seed" in takes else {}) | typed | options
    checks.known_options(name, options, takes | {"opener": None})
    opener = options.pop("opener", None)
    for option in {"base", "policy", "terminal"} & options.keys():
        if (name.lower(), option) != ("mpc", "terminal"):  # which takes only names of its own
            options[option] = _loaded(option, options[option], model, seed)
    agent = maker(model, **options)
    if not isinstance(agent, Agent):
        raise InputError(f"{name} must return an agent, not {agent!r}.")
    if "seed" not in takes:
        agent.seed = checks.integer("seed", seed, 0)
    if opener is not None:
        agent = WithOpener(agent, opener)
    if isinstance(env, gym.Env):
        check_fit(env, agent)
        agent.attach(env)
    return agent


def _model_for(name: str, env: gym.Env[Any, Any] | Model) -> Model:
    """An agent that only follows a policy needs no model of what wrappers do to the costs."""
    if name.lower() in ("base", "random", "trained") and isinstance(env, gym.Env):
        bare = getattr(env.unwrapped, "model", None)
        if isinstance(bare, Model) and not misleads_policies(env):
            return bare
    return model_of(env)


def _loaded(option: str, given: Any, model: Model, seed: int) -> Any:
    """A policy or a value given as an agent's name, `module:name`, a folder or a trained model."""
    is_policy = option != "terminal"
    names = [*model.policies, *AGENTS] if is_policy else model.values
    if is_policy and isinstance(given, list | tuple):  # a superheuristic
        return [_loaded(option, each, model, seed) for each in given]
    if not _names_a_folder(given, names):
        if is_policy and isinstance(given, str) and _names_an_agent(given, model):
            return make_agent(given.removeprefix("(").removesuffix(")"), model, seed)
        if own.is_reference(given):
            given = own.load_function(given)
        elif isinstance(given, str) and given not in names:
            _refuse_dotted_name(option, given)
        if not (is_policy and hasattr(given, "predict")) or isinstance(given, Agent):
            return given
    from .agents.learning import as_policy, as_value

    return as_policy(model, given) if is_policy else as_value(model, given)


def _names_a_folder(given: object, names: Container[str]) -> bool:
    """One that exists, whatever its name looks like, or a path that can be nothing else."""
    if not isinstance(given, str):
        return isinstance(given, os.PathLike)
    if given in names or (own.is_reference(given) and not os.path.isdir(given)):  # noqa: PTH112
        return False
    return os.path.isdir(given) or PATH.fullmatch(given) is not None  # noqa: PTH112


def _refuse_dotted_name(option: str, given: str) -> None:
    if re.fullmatch(r"\w+(\.\w+)+", given):
        module, _, name = given.rpartition(".")
        hint = f"{given}:NAME" if name == "py" else f"{module}:{name}"
        raise InputError(f"{option}={given} is no folder. For a function, write {option}={hint}.")


def _names_an_agent(base: str, model: Model) -> bool:
    if own.is_reference(base):
        found = own.load(base)
        return isinstance(found, type) and issubclass(found, Agent)
    if base.startswith("(") and own.is_reference(parse_agent(base[1:].removesuffix(")"))[0]):
        return True
    if base not in AGENTS and "." in base.partition(":")[0]:
        return False
    name = base.removeprefix("(").partition(":")[0].removesuffix(")")
    meant = nearest(name, [*model.policies, *AGENTS])
    if meant in AGENTS and meant not in (name.lower(), *model.policies) and "+" not in name:
        raise unknown("base policy", name, [*model.policies, *AGENTS])
    return name in AGENTS and name != "random" and base not in model.policies

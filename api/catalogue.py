"""The agents by name."""

import os
import pkgutil
import re
from typing import Any

import gymnasium as gym

from . import own
from .core import checks
from .core.agent import Agent
from .core.errors import InputError, nearest, unknown
from .core.evaluation.evaluate import check_fit
from .core.model import Model
from .core.problems.linear import IsLinear
from .environments import model_of
from .specs import parse_agent

AGENTS = {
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


def agent_class(name: str, model: Model | None = None) -> type[Agent]:
    home = AGENTS[name := checks.choice("agent", name, AGENTS)]
    if name == "optimal" and isinstance(model, IsLinear):
        home = "control.optimal:LinearOptimal"
    return pkgutil.resolve_name(f"rollahead.agents.{home}")


def make_agent(name: str, env: gym.Env[Any, Any] | Model, seed: int = 0, **options: Any) -> Agent:
    """An agent for an environment, or for a bare model.

    `name` may carry options as on the command line: `rollout:lookahead=2`. `base` may name another
    agent, in brackets if it has options: `rollout:base=(rollout:lookahead=2)`. `base`, `policy` and
    `terminal` may name a function of your own, as `module:name`, or a training run's folder, and a
    policy may be any object with `predict`.
    """
    if not isinstance(name, str):
        raise InputError(f"make_agent takes the agent's name first, not {type(name).__name__}.")
    name, typed = parse_agent(name)
    model = model_of(env)
    maker = agent_class(name, model)
    options = {"seed": seed} | typed | options
    checks.known_options(name, options, checks.keywords(maker))
    for option in {"base", "policy", "terminal"} & options.keys():
        if (name.lower(), option) != ("mpc", "terminal"):  # which takes only names of its own
            options[option] = _loaded(option, options[option], model)
    if isinstance(base := options.get("base"), str) and _names_an_agent(base, model):
        options["base"] = make_agent(base.removeprefix("(").removesuffix(")"), model, seed)
    agent = maker(model, **options)
    if isinstance(env, gym.Env):
        check_fit(env, agent)
        agent.attach(env)
    return agent


def _loaded(option: str, given: Any, model: Model) -> Any:
    """A policy or a value that is given as `module:name`, a run's folder or a trained model."""
    if own.is_reference(given):
        given = own.load_function(given)
    names = model.values if option == "terminal" else [*model.policies, *AGENTS]
    is_run = isinstance(given, str | os.PathLike) and given not in names and os.path.isdir(given)  # noqa: PTH112
    predicts = option != "terminal" and hasattr(given, "predict") and not isinstance(given, Agent)
    if (
        isinstance(given, str)
        and not (is_run or given in names)
        and re.fullmatch(r"\w+(\.\w+)+", given)
    ):
        module, _, name = given.rpartition(".")
        hint = f"{given}:NAME" if name == "py" else f"{module}:{name}"
        raise InputError(f"{option}={given} is no folder. For a function, write {option}={hint}.")
    if not (is_run or predicts):
        return given
    from .agents.learning import as_policy, as_value

    return as_value(model, given) if option == "terminal" else as_policy(model, given)


def _names_an_agent(base: str, model: Model) -> bool:
    name = base.removeprefix("(").partition(":")[0].removesuffix(")")
    meant = nearest(name, [*model.policies, *AGENTS])
    if meant in AGENTS and meant not in (name.lower(), *model.policies) and "+" not in name:
        raise unknown("base policy", name, [*model.policies, *AGENTS])
    return name in AGENTS and name != "random" and base not in model.policies

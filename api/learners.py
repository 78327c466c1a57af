"""The learning algorithms by name."""

from pathlib import Path
from typing import Any

import gymnasium as gym

from .agents.learning import ImitationAgent, Learner, PolicyGradientAgent, PolicyIterationAgent
from .catalogue import make_agent
from .core import checks
from .core.errors import InputError
from .environments import line_up_of
from .specs import parse_agent

CLASSES: dict[str, type[Learner]] = {
    algo: each
    for each in (PolicyGradientAgent, ImitationAgent, PolicyIterationAgent)
    for algo in each.algorithms
}


def make_learner(
    spec: str, env: gym.Env[Any, Any], seed: int | None = None, resume: Path | None = None
) -> Learner:
    """An agent from `ALGO:key=value,...`: a new one, or the one saved in `resume`."""
    name, options = parse_agent(spec)
    algo = checks.choice("algorithm", name, CLASSES)
    seed = options.pop("seed", seed)
    more = {"teacher": _teacher(options.pop("teacher", None), env)} if algo == "imitation" else {}
    asked = CLASSES[algo].named(env, algo, seed=seed or 0, **options, **more)
    if resume is None:
        return asked
    saved = CLASSES[algo].load(resume, env, **more)
    given = {key: asked.description[key] for key in ("algo", "env", "env_options")}
    given |= {key: asked.settings[key] for key in options} | (
        {} if seed is None else {"seed": seed}
    )
    found = {**saved.run.description, **saved.settings}
    for key, value in given.items():
        if found[key] != value:
            raise InputError(f"The run in {resume} has {key} = {found[key]}, not {value}.")
    return saved


def _teacher(spec: object, env: gym.Env[Any, Any]) -> Any:
    """By default, the last of the environment's line-up that sees no hidden state."""
    if spec is not None:
        return make_agent(str(spec).removeprefix("(").removesuffix(")"), env)
    agents = (make_agent(each, env) for each in reversed(line_up_of(env)[0]))
    if (teacher := next((agent for agent in agents if not agent.privileged), None)) is None:
        raise InputError(
            "Every planner for this environment sees its full state, so none can teach."
        )
    return teacher

"""The learning algorithms by name."""

from importlib.metadata import version
from pathlib import Path
from typing import Any

import gymnasium as gym

from .agents.learning import ImitationAgent, Learner, PolicyGradientAgent, PolicyIterationAgent
from .agents.learning.copies import fingerprint
from .catalogue import make_agent
from .core import checks
from .core.errors import InputError
from .core.evaluation.replay import same
from .environments import line_up_of
from .specs import parse_agent

CLASSES: dict[str, type[Learner]] = {
    algo: each
    for each in (PolicyGradientAgent, ImitationAgent, PolicyIterationAgent)
    for algo in each.algorithms
}
EXPERIMENT = ("algo", "env", "env_options", "max_episode_steps")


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
    given = {key: asked.description[key] for key in EXPERIMENT}
    given |= {key: asked.settings[key] for key in options} | (
        {} if seed is None else {"seed": seed}
    )
    found = {**saved.run.description, **saved.settings}
    for key, value in given.items():
        if found.get(key, value) != value:  # an old folder lacks some
            raise InputError(f"The run in {resume} has {key} = {found[key]}, not {value}.")
    _check_same_problem(found, saved.training_env, resume)
    return saved


def _check_same_problem(saved: dict[str, Any], env: gym.Env[Any, Any], folder: Path) -> None:
    """Another release may draw other random numbers, so its fingerprint shows nothing."""
    then = saved.get("fingerprint")
    if then is None or saved.get("versions", {}).get("rollahead") != version("rollahead"):
        return
    if (now := fingerprint(env)) is not None and not same(then, now, 1e-6):
        raise InputError(
            f"The environment no longer plays as it did for the run in {folder}: it is another, or "
            "its code or data has changed. Undo that, or train in another folder."
        )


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

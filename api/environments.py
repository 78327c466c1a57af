"""Environments by name, and the models behind them."""

import inspect
import re
from collections.abc import Callable
from functools import partial
from typing import Any, Self
from urllib.parse import quote, unquote

import gymnasium as gym
from gymnasium.envs.registration import ENV_ID_RE, load_env_creator

from . import own
from .core import checks
from .core.errors import InputError, nearest, unknown
from .core.model import Model
from .core.problems.features import needs_features
from .core.problems.plain import lift
from .core.problems.spaces_only import departure
from .envs.adapters.single import ModelEnv
from .registration import ENVIRONMENTS, env_id
from .vectors import make_vector

GYM_OPTIONS = ("max_episode_steps", "render_mode")
FILES = {
    ".json": "LinearQuadratic -e problem",
    ".tsp": "TravelingSalesman -e instance",
    ".atsp": "TravelingSalesman -e instance",
    ".csv": "TravelingSalesman -e instance",
    ".fasta": "RnaFolding -e fasta",
}
# The ways in which other people's environments turn down their options.
REFUSALS = (gym.error.Error, ImportError, AssertionError, LookupError, TypeError, ValueError)
REGISTERED = "registered/"
VECTOR = "vector/"

_registered: dict[str, Any] = {}  # users' problems, by id


def make_env(name: str, options: dict[str, Any]) -> gym.Env[Any, Any]:
    """An environment from a short name, a Gymnasium id, or `module:name`. Case does not matter."""
    options = dict(options)
    if (limit := options.get("max_episode_steps")) is not None:
        options["max_episode_steps"] = checks.integer("max_episode_steps", limit, 1)
    for reserved in {"id", "disable_env_checker"} & set(options):
        raise InputError(f"{reserved} is not an option of an environment.")
    if own.is_reference(name):
        own.module_of(name)  # importing it may register the id
        if (rest := name.rpartition(":")[2]) in gym.registry or re.search("[-/]", rest):
            return make_env(rest, options)
        limit = options.pop("max_episode_steps", None)
        env = _make_own(own.load(name), **options)
        return env if limit is None else gym.wrappers.TimeLimit(env, limit)
    spec = gym.spec(_full_id(name))
    try:
        if not spec.id.startswith("rollahead/"):
            _check_options(spec.id, _creator(spec.entry_point), options)
        return gym.make(spec.id, disable_env_checker=True, **options)
    except InputError:
        raise
    except REFUSALS as error:
        raise InputError(f"Cannot make {spec.id}: {type(error).__name__}: {error}") from error


def model_of(
    env: gym.Env[Any, Any] | Model,
    *,
    snapshot: Callable[[Any], Any] | None = None,
    restore: Callable[[Any, Any], None] | None = None,
) -> Model:
    """The model that planners use: the environment's own, or one derived from it and checked.

    Args:
        env: A Gymnasium environment, with its wrappers, or a model.
        snapshot: For a simulator whose state lies outside its attributes. Takes the unwrapped
            environment, and returns its state.
        restore: Takes the unwrapped environment and such a state, and puts it in that state.
    """
    model = getattr(env.unwrapped, "model", None) if isinstance(env, gym.Env) else env
    if isinstance(model, Model):
        if isinstance(env, gym.Env) and (change := departure(env)):
            raise InputError(
                f"{change}, and the model knows nothing of that. Put the change into the model, "
                "with rollahead.ModelWrapper. To plan for the bare problem all the same, make the "
                "agent from env.unwrapped.model, and play it in a loop of your own."
            )
        return model
    if not isinstance(env, gym.Env):
        raise InputError(
            f"{type(env).__name__} is neither one Gymnasium environment nor a rollahead model. "
            "For a plain class, use rollahead.lift."
        )
    from .envs.from_gym.derive import derive_model

    return derive_model(env, snapshot, restore)


def line_up_of(env: gym.Env[Any, Any]) -> tuple[tuple[str, ...], int]:
    """The agents that suit an environment, its baseline first, and how many episodes do."""
    source: Any = model_of(env)
    if isinstance(env.unwrapped, ModelEnv):
        source = env.unwrapped
    return getattr(source, "line_up", ModelEnv.line_up), getattr(source, "episodes", 100)


def register(name: str, problem: Any, max_episode_steps: int | None = None, **options: Any) -> str:
    """Make a problem available to `gym.make`, and return its id.

    Args:
        name: A Gymnasium id, such as `Shop-v0`.
        problem: A `Model` or a plain problem; or its class, which then takes `gym.make`'s keywords.
        max_episode_steps: A step limit, for a problem that may never end.
        options: Defaults for those keywords.
    """
    if not (isinstance(name, str) and ENV_ID_RE.fullmatch(name)):
        raise InputError(f"register takes an id such as 'Shop-v0' first, not {name!r}.")
    if not callable(problem):
        _make_own(problem, **options)  # refuse now what is no problem
    if name in gym.registry:
        if not isinstance(gym.registry[name].entry_point, _EntryPoint):
            raise InputError(f"The id {name} belongs to another environment.")
        del gym.registry[name]  # a notebook's cell is run again
    if max_episode_steps is not None:
        max_episode_steps = checks.integer("max_episode_steps", max_episode_steps, 1)
    _registered[name] = problem
    gym.register(
        name,
        _EntryPoint(name),
        vector_entry_point=f"{__name__}:{VECTOR}{quote(name)}" if _has_features(problem) else None,
        max_episode_steps=max_episode_steps,
        kwargs=options,
    )
    return name


def _has_features(problem: Any) -> bool:
    """Whether it is a plain class with `features`, or an instance or the model of one."""
    if isinstance(problem, Model):
        return needs_features(problem) and problem.has("features")
    kind = problem if isinstance(problem, type) else type(problem)
    is_plain = not issubclass(kind, Model | gym.Env)
    return is_plain and callable(getattr(problem, "features", None))


class _EntryPoint(str):
    """A registered problem as `module:name`, for JSON. A pickle holds the problem too."""

    name: str

    def __new__(cls, name: str) -> Self:
        self = super().__new__(cls, f"{__name__}:{REGISTERED}{quote(name)}")
        self.name = name
        return self

    def __deepcopy__(self, memo: object) -> Self:
        return self

    def __reduce__(self) -> tuple[Any, ...]:
        return _arrive, (self.name, _registered[self.name])


def _arrive(name: str, problem: Any) -> _EntryPoint:
    _registered.setdefault(name, problem)
    return _EntryPoint(name)


def __getattr__(entry: str) -> Callable[..., Any]:
    """Gymnasium loads a registered problem's entry points through this."""
    if not entry.startswith((REGISTERED, VECTOR)):
        raise AttributeError(f"module {__name__!r} has no attribute {entry!r}")
    if (name := unquote(entry.partition("/")[2])) not in _registered:
        raise InputError(f"Call rollahead.register({name!r}, ...) in this process first.")
    make = partial(_make_own, _registered[name])
    return partial(make_vector, make) if entry.startswith(VECTOR) else make


def _make_own(problem: Any, /, **options: Any) -> gym.Env[Any, Any]:
    """An environment from one, a model or a plain problem, or from what makes any of them."""
    takes = _parameters(problem) if callable(problem) else []
    is_env = isinstance(problem, type) and issubclass(problem, gym.Env)
    draws = is_env if takes is None else "render_mode" in takes
    render_mode = None if draws else options.pop("render_mode", None)
    name = getattr(problem, "__name__", type(problem).__name__)
    if callable(problem):
        _check_options(name, problem, options)
        try:
            inspect.signature(problem).bind(**options)
        except TypeError as error:
            raise InputError(f"Cannot make {name}: {error}.") from error
        problem = problem(**options)
    else:
        checks.known_options(name, options, ())
    if isinstance(problem, gym.Env):
        return problem
    return ModelEnv(problem if isinstance(problem, Model) else lift(problem), render_mode)


def _full_id(name: str) -> str:
    """Our own short names come first. An id without a version means the latest."""
    plain = name.lower().replace("_", "").replace("-", "").removeprefix("rollahead/")
    for short in ENVIRONMENTS:
        if plain.removesuffix("v0") == short.lower() and name not in gym.registry:
            return env_id(short)
    specs = sorted(gym.registry.values(), key=lambda spec: spec.version or 0)
    ids = {spec.id.removesuffix(f"-v{spec.version}").lower(): spec.id for spec in specs}
    ids |= {spec.id.lower(): spec.id for spec in specs} | {spec.id: spec.id for spec in specs}
    if found := ids.get(name, ids.get(name.lower())):
        return found
    for suffix, use in FILES.items():
        if name.lower().endswith(suffix):
            raise InputError(f"A file is an option of an environment: write {use}={name}.")
    is_gyms = nearest(name, gym.registry) and not nearest(name, ENVIRONMENTS)
    raise unknown("environment", name, gym.registry if is_gyms else ENVIRONMENTS)


def _creator(entry_point: Any) -> Any:
    return entry_point if callable(entry_point) else load_env_creator(entry_point)


def _check_options(name: str, maker: Callable[..., Any], options: dict[str, Any]) -> None:
    if (takes := _parameters(maker)) is not None:
        checks.known_options(name, options, dict.fromkeys([*takes, *GYM_OPTIONS]))


def _parameters(maker: Callable[..., Any]) -> list[str] | None:
    """None if it takes any keyword."""
    parameters = inspect.signature(maker).parameters
    if any(each.kind is each.VAR_KEYWORD for each in parameters.values()):
        return None
    return list(parameters)

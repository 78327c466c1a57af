"""An environment as a stack of layers: the simulator, and the wrappers around it.

A wrapper is taken to change the problem until it is shown not to.
"""

from collections.abc import Iterator
from functools import partial
from itertools import takewhile
from types import SimpleNamespace
from typing import Any, TypeAlias, TypeGuard

import gymnasium as gym

from .overrides import deciding_method

Env: TypeAlias = gym.Env[Any, Any]

# These draw, warn or write files. Copies and checks go past them.
RECORDERS = {
    ("gymnasium", "HumanRendering"),
    ("gymnasium", "PassiveEnvChecker"),
    ("gymnasium", "RecordVideo"),
    ("gymnasium", "RenderCollection"),
    ("stable_baselines3", "Monitor"),
}
# None of these changes an episode, so a simulation leaves them out.
SPECTATORS = RECORDERS | {
    ("gymnasium", "Autoreset"),
    ("gymnasium", "OrderEnforcing"),
    ("gymnasium", "RecordEpisodeStatistics"),
}
PYGAME_DRAWING = ("Surface", "Clock", "Font", "Sound", "Window")


def all_layers(env: Env) -> Iterator[Env]:
    """Outermost first."""
    yield env
    while isinstance(env, gym.Wrapper):
        yield (env := env.env)


def is_recorder(layer: object) -> bool:
    return (package_of(type(layer)), type(layer).__name__) in RECORDERS


def is_spectator(layer: Env) -> bool:
    known = (package_of(type(layer)), type(layer).__name__) in SPECTATORS
    return known and not {"step", "reset"} & vars(layer).keys()


def is_passive(layer: Env) -> bool:
    """Whether it is a wrapper whose source shows that it leaves the problem alone."""
    return (
        isinstance(layer, gym.Wrapper)
        and deciding_method(layer, "step") is gym.Wrapper.step
        and deciding_method(layer, "reset") is gym.Wrapper.reset
        and not has_own_masks(layer)
        and layer.action_space == layer.env.action_space
        and layer.observation_space == layer.env.observation_space
    )


def has_own_masks(wrapper: Any) -> bool:
    """An `ActionMasker` has none if its function returns the simulator's without a look at them."""
    kind = package_of(type(wrapper)), type(wrapper).__name__
    if kind != ("sb3_contrib", "ActionMasker") or changing_wrappers(wrapper.env):
        return hasattr(wrapper, "action_masks")
    masks = object()
    stand_in = SimpleNamespace(action_masks=lambda: masks)
    stand_in.unwrapped = stand_in.env = stand_in
    stand_in.get_wrapper_attr = partial(getattr, stand_in)
    try:
        return wrapper._action_mask_fn(stand_in) is not masks
    except Exception:  # it needs something else, so it does something else
        return True


def is_for_drawing(kind: type) -> bool:
    """Windows, surfaces and figures, which a copy does without."""
    if package_of(kind) == "pygame":
        return kind.__name__ in PYGAME_DRAWING
    return package_of(kind) in ("matplotlib", "pyglet") or kind.__name__ == "MujocoRenderer"


def package_of(kind: object) -> str:
    return str(getattr(kind, "__module__", "")).partition(".")[0]


def idle_wrappers(env: Env) -> list[Env]:
    """The passive wrappers whose records no other wrapper could act on."""
    layers = (each for each in all_layers(env) if not (is_spectator(each) or is_clock(each)))
    return list(takewhile(is_passive, layers))


def active_layers(env: Env) -> list[Env]:
    """The layers that take part in the problem, outermost first."""
    idle = set(map(id, idle_wrappers(env)))
    return [each for each in all_layers(env) if not (is_spectator(each) or id(each) in idle)]


def is_clock(layer: Env) -> TypeGuard["gym.wrappers.TimeLimit[Any, Any]"]:
    return type(layer) is gym.wrappers.TimeLimit


def changing_wrappers(env: Env) -> list[Env]:
    """The wrappers that do more than count steps, outermost first."""
    return [each for each in active_layers(env)[:-1] if not is_clock(each)]


def time_limit(env: Env) -> int | None:
    clocks = filter(is_clock, all_layers(env))
    return min((each._max_episode_steps for each in clocks), default=None)


def name_of(env: Env) -> str:
    spec = env.unwrapped.spec
    return spec.id if spec else type(env.unwrapped).__name__


def full_name_of(env: Env) -> str:
    """With the wrappers that may change it."""
    wrappers = ", ".join(type(each).__name__ for each in reversed(changing_wrappers(env)))
    return f"{name_of(env)} under {wrappers}" if wrappers else name_of(env)

"""An environment as a stack of layers: the simulator, and the wrappers around it.

A wrapper is taken to change the problem unless its very class is known not to.
"""

from collections.abc import Iterator
from typing import Any, TypeAlias

import gymnasium as gym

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
SPECTATORS = RECORDERS | {("gymnasium", "OrderEnforcing"), ("gymnasium", "RecordEpisodeStatistics")}
PYGAME_DRAWING = ("Surface", "Clock", "Font", "Sound", "Window")


def all_layers(env: Env) -> Iterator[Env]:
    """Outermost first."""
    yield env
    while isinstance(env, gym.Wrapper):
        yield (env := env.env)


def is_recorder(layer: object) -> bool:
    return (package_of(type(layer)), type(layer).__name__) in RECORDERS


def is_spectator(layer: Env) -> bool:
    return (package_of(type(layer)), type(layer).__name__) in SPECTATORS


def is_for_drawing(kind: type) -> bool:
    """Windows, surfaces and figures, which a copy does without."""
    if package_of(kind) == "pygame":
        return kind.__name__ in PYGAME_DRAWING
    return package_of(kind) in ("matplotlib", "pyglet") or kind.__name__ == "MujocoRenderer"


def package_of(kind: type) -> str:
    return str(getattr(kind, "__module__", "")).partition(".")[0]


def active_layers(env: Env) -> list[Env]:
    """The layers that take part in the problem, outermost first."""
    return [layer for layer in all_layers(env) if not is_spectator(layer)]


def changing_wrappers(env: Env) -> list[Env]:
    """The wrappers that do more than count steps, outermost first."""
    return [each for each in active_layers(env)[:-1] if type(each) is not gym.wrappers.TimeLimit]


def time_limit(env: Env) -> int | None:
    limits = (each for each in all_layers(env) if type(each) is gym.wrappers.TimeLimit)
    return min((each._max_episode_steps for each in limits), default=None)


def name_of(env: Env) -> str:
    spec = env.unwrapped.spec
    return spec.id if spec else type(env.unwrapped).__name__


def full_name_of(env: Env) -> str:
    """With the wrappers that may change it."""
    wrappers = ", ".join(type(each).__name__ for each in reversed(changing_wrappers(env)))
    return f"{name_of(env)} under {wrappers}" if wrappers else name_of(env)

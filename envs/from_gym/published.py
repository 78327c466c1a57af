"""Reading the transition table that an environment publishes, with the changes made around it."""

from typing import Any, NamedTuple

import gymnasium as gym
import numpy as np
from gymnasium import spaces

from ...core.problems.action_masks import has_mask_method
from ...core.problems.layers import Env, changing_wrappers, time_limit
from ...core.problems.overrides import deciding_method
from ...core.types import Floats, Mask
from .private_copy import PrivateCopy
from .probing import Prober

TOY_TEXT = {f"gymnasium.envs.toy_text.{name}" for name in ("cliffwalking", "frozen_lake", "taxi")}
METHODS = ("step", "reset")


class Table(NamedTuple):
    entries: Floats
    """Rows of (state · actions + action, probability, next state, cost, terminated)."""
    starts: Floats | None
    masks: Mask | None
    limit: int | None
    settings: list[tuple[Env, str]]
    """The layers and names of the attributes that it rests on."""


def read_table(env: Env) -> Table | None:
    """`P[state][action]` lists (probability, next state, reward, terminated)."""
    simulator: Any = env.unwrapped
    shape = size_of(env.observation_space), size_of(env.action_space)
    if not (hasattr(simulator, "P") and all(shape)):
        return None
    if getattr(simulator, "fickle_passenger", False):  # Taxi's table leaves the whim out
        return None
    is_toy_text = any(kind.__module__ in TOY_TEXT for kind in type(simulator).__mro__)
    is_overridden = has_mask_method(env) or any(_overrides(simulator, name) for name in METHODS)
    settings = [(simulator, name) for name in ("P", "initial_state_distrib", *METHODS)]
    try:
        if is_toy_text and (is_overridden or changing_wrappers(env)):
            prober = Prober(env, shape)
            entries, starts, masks = prober.table()
            settings += prober.settings()
        elif is_overridden:
            return None
        else:
            entries = _wrapped_entries(env) if changing_wrappers(env) else _entries(env, [])
            starts = getattr(simulator, "initial_state_distrib", None)
            is_taxi = is_toy_text and hasattr(simulator, "action_mask")
            masks = list(map(simulator.action_mask, range(shape[0]))) if is_taxi else None
            settings += [(each, name) for each in changing_wrappers(env) for name in _numbers(each)]
    except Exception:  # a P that means something else, or a change that no table can hold
        return None
    return Table(
        np.array(entries, float),
        None if starts is None else np.array(starts, float),
        None if masks is None else np.array(masks, bool),
        time_limit(env),
        settings,
    )


def size_of(space: spaces.Space[Any]) -> int:
    return int(space.n) if isinstance(space, spaces.Discrete) and not space.start else 0


def _overrides(simulator: Env, name: str) -> bool:
    """Whether a subclass has changed the method that the table was written for."""
    kinds = (kind for kind in reversed(type(simulator).__mro__) if kind is not gym.Env)
    methods = (vars(kind)[name] for kind in kinds if name in vars(kind))
    first = next(methods, None)
    return deciding_method(simulator, name) not in (first, vars(gym.Env)[name])


def _numbers(wrapper: Env) -> list[str]:
    return [name for name, each in vars(wrapper).items() if isinstance(each, int | float)]


def _wrapped_entries(env: Env) -> list[Any]:
    """Raises if a wrapper does more than map actions or rewards, without memory or chance."""
    copied = PrivateCopy(env)
    wrappers = changing_wrappers(copied.layers[0])
    vars(copied.layers[-1]).clear()  # so that a wrapper which reads the state fails
    before = copied.dice.position(), copied.freeze(list(map(vars, wrappers))).content
    entries = _entries(env, wrappers)
    after = copied.dice.position(), copied.freeze(list(map(vars, wrappers))).content
    if before != after or entries != _entries(env, wrappers) or not all(map(_only_maps, wrappers)):
        raise ValueError("no table holds these wrappers")
    return entries


def _entries(env: Any, wrappers: list[Any]) -> list[Any]:
    entries = []
    shape = size_of(env.observation_space), size_of(env.action_space)
    for row, (state, action) in enumerate(np.ndindex(shape)):
        for wrapper in wrappers:
            action = wrapper.action(action) if isinstance(wrapper, gym.ActionWrapper) else action
        for chance, after, reward, terminated in env.unwrapped.P[state][action]:
            for wrapper in reversed(wrappers):
                if isinstance(wrapper, gym.RewardWrapper):
                    reward = wrapper.reward(reward)
            entries.append((row, chance, after, -float(reward), terminated))
    return entries


def _only_maps(wrapper: Env) -> bool:
    steps = (gym.ActionWrapper.step, gym.RewardWrapper.step, gym.Wrapper.step)
    step, reset = (deciding_method(wrapper, name) for name in METHODS)
    return step in steps and reset is gym.Wrapper.reset

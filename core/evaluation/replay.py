"""Random play of the real environment, against which every copy and model of it is checked."""

import copy
from collections.abc import Callable, Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np
from gymnasium import spaces

from ..errors import InputError
from ..problems.layers import Env, all_layers, name_of
from ..types import Mask

STEPS = 300
LONGEST_EPISODE = 1000


class Outcome(NamedTuple):
    """What a step or a reset gave."""

    observation: Any
    reward: float
    terminated: bool
    truncated: bool
    action_mask: Mask | None


class Step(NamedTuple):
    seed: int
    """The episode's."""
    number: int
    """0 for the reset, which has no action."""
    action: Any
    outcome: Outcome


def replay(
    env: Env,
    steps: int = STEPS,
    longest: int = LONGEST_EPISODE,
    actions: spaces.Space[Any] | None = None,
) -> Iterator[Step]:
    """Episodes of legal actions, each of at most `longest` steps, until `steps` are made."""
    actions = copy.deepcopy(env.action_space if actions is None else actions)
    actions.seed(0)
    seed = 0
    while steps > 0:
        yield Step(seed, 0, None, outcome := begin(env, seed))
        for number in range(1, longest + 1):
            action = _sample(actions, outcome.action_mask)
            yield Step(seed, number, action, outcome := advance(env, action))
            steps -= 1
            if outcome.terminated or outcome.truncated:
                break
        seed += 1


def begin(env: Env, seed: int | None) -> Outcome:
    observation, info = env.reset(seed=seed)
    return Outcome(_kept(observation), 0.0, False, False, action_mask(env, info))


def advance(env: Env, action: Any) -> Outcome:
    observation, reward, terminated, truncated, info = env.step(copy.copy(action))
    mask = None if terminated or truncated else action_mask(env, info)
    return Outcome(_kept(observation), float(reward), bool(terminated), bool(truncated), mask)


def mask_method(env: Env) -> Callable[[], Any] | None:
    """The outermost layer's `action_masks`."""
    methods = (getattr(layer, "action_masks", None) for layer in all_layers(env))
    return next(filter(callable, methods), None)


def action_mask(env: Env, info: Mapping[str, Any]) -> Mask | None:
    """The legal actions, from `action_masks()` or `info["action_mask"]`, as one flat mask."""
    space = env.action_space
    if not isinstance(space, spaces.Discrete | spaces.MultiDiscrete):
        return None
    method = mask_method(env)
    mask = info.get("action_mask") if method is None else method()
    if mask is None:
        return None
    sizes = np.ravel(space.n if isinstance(space, spaces.Discrete) else space.nvec)
    if len(mask) == len(sizes) and np.ndim(mask[0]):  # a row for each component, perhaps padded
        mask = np.concatenate([row[:size] for row, size in zip(mask, sizes, strict=True)])
    if np.shape(mask) != (sizes.sum(),):
        raise InputError(
            f"The action mask of {name_of(env)} has the shape {np.shape(mask)}, which does not "
            f"suit its actions, {space}."
        )
    return np.array(mask, bool)


def difference(ours: Outcome, real: Outcome, tolerance: float = 1e-9) -> str | None:
    """The first part in which they differ."""
    parts = zip(Outcome._fields, ours, real, strict=True)
    return next((name for name, one, other in parts if not same(one, other, tolerance)), None)


def same(one: Any, other: Any, tolerance: float = 1e-9) -> bool:
    """Whether two values are equal, with floats to a tolerance relative to the largest entry."""
    if isinstance(one, Mapping) and isinstance(other, Mapping):
        return one.keys() == other.keys() and all(same(one[k], other[k], tolerance) for k in one)
    if isinstance(one, tuple | list) and isinstance(other, tuple | list):
        pairs = zip(one, other, strict=False)
        return len(one) == len(other) and all(same(*pair, tolerance) for pair in pairs)
    if isinstance(one, float) or hasattr(one, "__array__"):
        return _same_arrays(np.asarray(one), np.asarray(other), tolerance)
    if type(one) is type(other) and hasattr(one, "__dict__") and not callable(one):
        return one is other or same(vars(one), vars(other), tolerance)
    return type(one) is type(other) if _has_no_equality(one) else bool(one == other)


def _same_arrays(one: Any, other: Any, tolerance: float) -> bool:
    if one.shape != other.shape:
        return False
    if one.dtype == object or other.dtype == object:
        return same(one.ravel().tolist(), other.ravel().tolist(), tolerance)
    if (equal := np.array_equal(one, other)) or one.dtype.kind != "f":
        return equal
    size = np.abs(one[np.isfinite(one)]).max(initial=0)
    return np.allclose(one, other, 0, tolerance * size, equal_nan=True)


def _has_no_equality(item: Any) -> bool:
    return vars(object)["__eq__"] is type(item).__eq__


def _kept(observation: Any) -> Any:
    """An environment may change its observation in place at the next step."""
    return observation if type(observation) is int else copy.deepcopy(observation)


def _sample(actions: spaces.Space[Any], mask: Mask | None) -> Any:
    if mask is None:
        return actions.sample()
    if isinstance(actions, spaces.MultiDiscrete):
        return actions.sample(tuple(np.split(mask.astype(np.int8), actions.nvec.cumsum()[:-1])))
    return actions.sample(mask.astype(np.int8))

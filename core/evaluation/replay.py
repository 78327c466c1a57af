"""Random play of the real environment, against which every copy and model of it is checked."""

import copy
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np
from gymnasium import spaces

from ..problems.action_masks import action_mask
from ..problems.layers import Env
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


def difference(ours: Outcome, real: Outcome, slack: float = 0.0) -> str | None:
    """The first part in which they differ."""
    parts = zip(Outcome._fields, ours, real, strict=True)
    return next((name for name, one, other in parts if not same(one, other, slack)), None)


def same(one: Any, other: Any, slack: float = 0.0) -> bool:
    """Whether two values are equal. Floats may differ by rounding, and by `slack` beyond that."""
    if one is other:
        return True
    if isinstance(one, Mapping) and isinstance(other, Mapping):
        return one.keys() == other.keys() and all(same(one[k], other[k], slack) for k in one)
    if isinstance(one, tuple | list) and isinstance(other, tuple | list):
        pairs = zip(one, other, strict=False)
        return len(one) == len(other) and all(same(*pair, slack) for pair in pairs)
    if any(isinstance(each, float) or hasattr(each, "__array__") for each in (one, other)):
        return _same_arrays(np.asarray(one), np.asarray(other), slack)
    if type(one) is type(other) and hasattr(one, "__dict__") and not callable(one):
        return same(vars(one), vars(other), slack)
    return type(one) is type(other) if _has_no_equality(one) else bool(one == other)


def _same_arrays(one: Any, other: Any, slack: float) -> bool:
    if one.shape != other.shape:
        return False
    if one.dtype == object or other.dtype == object:
        return same(one.ravel().tolist(), other.ravel().tolist(), slack)
    if (equal := np.array_equal(one, other)) or one.dtype.kind != "f":
        return equal
    size = np.abs(one[np.isfinite(one)]).max(initial=0)
    return np.allclose(one, other, 0, 1e-9 * size + slack * (1 + size), equal_nan=True)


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

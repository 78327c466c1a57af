"""A short random play of an environment, against which a model of it is checked."""

import copy
from collections.abc import Iterator
from typing import Any, NamedTuple

from gymnasium import spaces

from ...core.problems.layers import Env
from .private_copy import PrivateCopy


class Step(NamedTuple):
    seed: int
    """Settles the random numbers of this step."""
    observation: Any
    action: Any
    next_observation: Any
    cost: float
    terminated: bool
    truncated: bool
    first: bool


def replay(
    player: PrivateCopy, actions: spaces.Space[Any], steps: int, longest: int
) -> Iterator[Step]:
    """The player is stepped as a real environment is, and never restored."""
    actions = copy.deepcopy(actions)
    age = 0
    observation = None
    actions.seed(0)
    env: Env = player.layers[0]
    for seed in range(steps):
        if age == 0:
            observation = copy.deepcopy(player.reset(steps + seed).observation)
        action = actions.sample()
        player.dice.seed(seed)
        after, reward, terminated, truncated, _ = env.step(action)
        after = copy.deepcopy(after)
        cost = -float(reward)
        yield Step(seed, observation, action, after, cost, terminated, truncated, age == 0)
        observation = after
        age = 0 if terminated or truncated else (age + 1) % longest

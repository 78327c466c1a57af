"""A function of one state, as a policy of a plain class."""

import itertools
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np

from ..model import Model
from ..numerics.generator import Reseedable, seeds
from ..policy import Policy
from ..types import Controls, Floats, States


class PlainPolicy(Policy):
    """`function(state)`, or `function(state, rng)` if it is random. It ranks by the class's `rank`.

    Args:
        model: The `Lifted` model of the class.
    """

    def __init__(self, model: Any, function: Callable[..., Any], random: bool) -> None:
        self.model = model
        self.function = function
        self.noise_size = int(random)
        self.ranks = "rank" in model.methods
        self.generator = Reseedable()

    def controls(self, states: States, noise: Floats) -> Controls:
        model = self.model
        if self.noise_size:
            chosen = map(self.drawing, model.copies(states), seeds(noise[:, 0]))
        else:
            chosen = map(self.function, model.copies(states))
        controls = np.array(list(map(model.encode, chosen, states)))
        return model.control_set.from_policy(controls.reshape(-1, *model.control_set.shape))

    def drawing(self, state: Any, seed: bytes) -> Any:
        generator = self.generator
        generator.memory[:] = seed
        return self.function(state, generator.rng)

    def best(self, states: States, count: int) -> Controls:
        model = self.model
        rankings = (
            (np.array(model.encode(each, state)) for each in model.problem.rank(own))
            for state, own in zip(states, model.copies(states), strict=True)
        )
        return legal_ones_of(rankings, model, states, count)


def legal_ones_of(
    rankings: Iterable[Iterable[Controls]], model: Model, states: States, count: int
) -> Controls:
    """The first `count` legal controls of each state's ranking, padded with -1."""
    control_set = model.control_set.listed()
    allowed = control_set.allowed(model.legal(states), states)
    best = np.full((len(states), count, *control_set.shape), -1)
    for row, ranking in enumerate(rankings):
        legal = (each for each in ranking if allowed[row, control_set.index(each)])
        for place, control in enumerate(itertools.islice(legal, count)):
            best[row, place] = control
    return best

"""The real side of an environment: where starts and disturbances come from."""

from collections.abc import Mapping
from typing import Any, Generic, TypeVar

import numpy as np

from ...core.errors import nearest, unknown
from ...core.model import Model
from ...core.types import Array, Controls, Floats, Mask, States

M = TypeVar("M", bound=Model)


class World(Generic[M]):
    """Runs a batch of real episodes of a model that hides nothing.

    A partly observed problem subclasses this and keeps a `truth`, one row for each episode, from
    which it makes w. No planner ever gets the truth.
    """

    reset_options: tuple[str, ...] = ()

    def __init__(self, model: M) -> None:
        self.model = model
        self.observation_space = model.observation_space

    def check_options(self, options: Mapping[str, Any]) -> None:
        """Wrappers and API tests pass options of their own, so only a misspelt one is an error."""
        for name in options:
            if name not in self.reset_options and nearest(str(name), self.reset_options):
                raise unknown("reset option", name, self.reset_options)

    def start(
        self, rng: np.random.Generator, count: int, options: Mapping[str, Any]
    ) -> tuple[States, Array]:
        """The first states and their truth."""
        return self.model.initial(rng, count), np.empty((count, 0))

    def step(
        self, rng: np.random.Generator, states: States, truth: Array, controls: Controls
    ) -> tuple[States, Array, Floats, Mask]:
        """The next states and truth, the costs, and which episodes have ended.

        It draws the same numbers whatever the controls, so that agents meet the same episode.
        """
        noise = rng.random((len(states), self.model.noise_size))
        w = self.model.disturbance(states, controls, noise)
        states, costs, done = self.model.step(states, controls, w)
        return states, truth, costs, done

    def observe(self, states: States, truth: Array) -> Array:
        return self.model.observe(states)

    def infos(self, states: States, ended: Mask) -> dict[str, Array]:
        """A vector environment's further entries of `info`, each with a row for each episode."""
        return {}

    def step_infos(self, before: States, truth: Array, controls: Controls) -> dict[str, Array]:
        """Those of `infos` that tell of the step just made. `infos` has their values at a start."""
        return {}

    def masks(self, states: States) -> Array:
        """The legal actions, as Gymnasium's int8."""
        return self.model.legal(states).view(np.int8)

"""The table of a subclass of Gymnasium's toy text, or of one under wrappers.

It is found by trying every outcome of every action in every state, on a copy.
"""

from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from typing import Any, Self

import numpy as np

from ...core.evaluation.replay import Outcome, advance, begin, same
from ...core.problems.action_masks import action_mask
from ...core.problems.layers import Env, active_layers, is_clock
from ...core.types import Floats, Mask
from .chance import GlobalDraws
from .private_copy import DESCRIPTIONS, PrivateCopy

RESETS = 20
NO_MEMORY = {
    *("s", "lastaction", "_np_random", "_np_random_seed", "_elapsed_steps"),
    *("fickle_step", "taxi_orientation", "render_mode", *DESCRIPTIONS),
}


class NoTableError(Exception):
    """A step depends on more than the state, the action and the table's one draw."""


class Draw:
    """Stands in for the generator, and makes `categorical_sample` take a given outcome.

    That function compares the cumulative probabilities with `np_random.random()`.
    """

    __array_ufunc__ = None

    def __init__(self, choice: int) -> None:
        self.choice = choice
        self.chances: Floats | None = None

    def random(self) -> Self:
        return self

    def __lt__(self, cumulative: Floats) -> Mask:
        if self.chances is not None:
            raise NoTableError
        self.chances = np.diff(cumulative, prepend=0)
        return np.arange(len(cumulative)) >= self.choice


class Prober:
    def __init__(self, env: Env, shape: tuple[int, int]) -> None:
        self.real = active_layers(env)
        self.shape = shape
        self.copied = PrivateCopy(env)
        self.env = self.copied.layers[0]
        self.simulator: Any = self.copied.layers[-1]
        self.clocks: list[Any] = list(filter(is_clock, self.copied.layers))
        self.masks: dict[int, Mask] = {}
        self._global_draws = GlobalDraws(self.env)

    def table(self) -> tuple[list[Any], Floats | None, list[Mask] | None]:
        """The entries, the first state's probabilities, and the masks. Raises if there is none."""
        memory = set()
        for seed in range(RESETS):
            begin(self.env, seed)
            memory.add(self._frozen_memory())
        if len(memory) > 1 or vars(self.real[-1])["P"] != self.simulator.P:
            raise NoTableError
        starts = None
        with suppress(Exception):  # a reset that draws in a way of its own
            starts = self._without_traces(self._starts)
        entries = self._without_traces(self._entries)
        anything = np.ones(self.shape[1], bool)
        masks = [self.masks.get(state, anything) for state in range(self.shape[0])]
        return entries, starts, [m if m.any() else anything for m in masks] if self.masks else None

    def settings(self) -> list[tuple[Env, str]]:
        """The real layers' plain attributes, which play was found to leave alone."""
        return [
            (layer, name)
            for layer, attributes in zip(self.real, self._memory(), strict=True)
            for name, value in attributes.items()
            if isinstance(value, int | float | str | list | dict | set | np.ndarray)
            if name != "P" and same(vars(layer).get(name), value)
        ]

    def _starts(self) -> Floats:
        starts = np.zeros(self.shape[0])
        for chance, outcome in self._outcomes(partial(begin, self.env, None)):
            starts[outcome.observation] += chance
        return starts

    def _entries(self) -> list[Any]:
        entries = []
        failed = []
        for row, (state, action) in enumerate(np.ndindex(self.shape)):
            self.simulator.s = state
            self._note_mask(action_mask(self.env, {}))
            try:
                found = self._row(state, action, last=False)
                if self.clocks and found != self._row(state, action, last=True):
                    raise NoTableError
            except Exception:  # which a masked action may raise
                failed.append((state, action))
                found = [(1.0, state, np.inf, False)]
            entries += [(row, *each) for each in found]
        if any(state not in self.masks or self.masks[state][action] for state, action in failed):
            raise NoTableError
        return entries

    def _row(self, state: int, action: int, last: bool) -> list[Any]:
        """At an episode's first step, or at the last that the time limit allows."""
        limit = min((each._max_episode_steps for each in self.clocks), default=0)

        def step() -> Outcome:
            self.simulator.s = state
            for clock in self.clocks:
                clock._elapsed_steps = limit - 1 if last else 0
            outcome = advance(self.env, action)
            if outcome.truncated != (last or limit == 1):
                raise NoTableError
            return outcome

        return [(p, x.observation, -x.reward, x.terminated) for p, x in self._outcomes(step)]

    def _outcomes(self, call: Callable[[], Outcome]) -> Iterator[tuple[float, Outcome]]:
        before = self._memory()
        self.simulator._np_random = first = Draw(0)
        outcome = call()
        chances = np.ones(1) if first.chances is None else first.chances
        for choice in np.flatnonzero(chances).tolist():
            if choice:
                self.simulator._np_random = Draw(choice)
                outcome = call()
            if outcome.observation != self.simulator.s or self._memory() != before:
                raise NoTableError
            self._note_mask(outcome.action_mask)
            yield chances[choice], outcome

    def _note_mask(self, mask: Mask | None) -> None:
        if mask is not None and (self.masks.setdefault(int(self.simulator.s), mask) != mask).any():
            raise NoTableError

    def _memory(self) -> list[dict[str, Any]]:
        return [
            {name: value for name, value in vars(layer).items() if name not in NO_MEMORY}
            for layer in self.copied.layers
        ]

    def _frozen_memory(self) -> bytes:
        """It shows a change in place too."""
        return self.copied.freeze(self._memory()).content

    def _without_traces(self, work: Callable[[], Any]) -> Any:
        """Raises if the work draws from another generator, or leaves a memory."""
        self.simulator._np_random = self.copied.dice.rng
        self.copied.reset(0)
        before = self.copied.dice.position(), self._frozen_memory()
        result = self._global_draws.refused(work)
        if (self.copied.dice.position(), self._frozen_memory()) != before:
            raise NoTableError
        return result

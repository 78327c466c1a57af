"""The base policies and the terminal value of Wordle.

A guess splits the candidates into groups by their feedback. Each policy takes the guess with the
least Σ f(size) over the groups. f is a whole number, so that equal scores tie exactly.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from ...core.types import Controls, Floats, Ints, Keys, States
from . import kernels

if TYPE_CHECKING:
    from .model import Wordle


def entropy(sizes: Ints) -> Ints:
    """n log n in fixed point. Each log is the sum of its prime factors', so equal products tie."""
    logs = np.zeros(len(sizes), np.int64)
    for prime in range(2, len(sizes)):
        power = prime if logs[prime] == 0 else len(sizes)
        while power < len(sizes):
            logs[power::power] += round(math.log2(prime) * 2**40)
            power *= prime
    return sizes * logs


def expected_size(sizes: Ints) -> Ints:
    return sizes**2


def most_parts(sizes: Ints) -> Ints:
    return -np.minimum(sizes, 1)


SCORES = {"entropy": entropy, "expected-size": expected_size, "most-parts": most_parts}


@dataclass(frozen=True)
class Splitter:
    model: "Wordle"
    score: Callable[[Ints], Ints]
    """f, for the sizes 0, 1, 2, ..."""
    _openings: dict[int, Controls] = field(default_factory=dict, compare=False, repr=False)
    """The first guess takes the longest to rank, and is the same in every game."""

    def __call__(self, states: States) -> Controls:
        return self.best(states, 1)[:, 0]

    def best(self, states: States, count: int) -> Controls:
        opening = (states == self._start).all(axis=1)
        if not opening.any():
            return self._rank(states, count)
        if count not in self._openings:
            self._openings[count] = self._rank(self._start, count)
        best = self._openings[count].repeat(len(states), axis=0)
        best[~opening] = self._rank(states[~opening], count)
        return best

    def key(self, states: States) -> Keys:
        return self.model.sufficient_statistic(states)

    def _rank(self, states: States, count: int) -> Controls:
        model = self.model
        lexicon = self.model.lexicon
        words = lexicon.table, lexicon.letters, lexicon.counts, lexicon.guess_of
        return kernels.best_guesses(states, count, self._rises, model.hard, model.layout, *words)

    @cached_property
    def _start(self) -> States:
        return self.model.starts()[0]

    @cached_property
    def _rises(self) -> Ints:
        return np.diff(self.score(np.arange(len(self.model.lexicon.answers) + 2)))


@dataclass(frozen=True)
class GuessesNeeded:
    """A rough count for n candidates: 2 - 1/n if one guess tells them apart, plus a little more."""

    model: "Wordle"

    def __call__(self, states: States) -> Floats:
        count = np.bitwise_count(states[:, : self.model.layout.left]).sum(axis=1, dtype=float)
        return 2 - 1 / count + np.maximum(0, np.log(count / 4)) / 4.5

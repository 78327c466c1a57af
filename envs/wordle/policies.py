"""The base policies and the terminal value of Wordle.

A guess splits the candidates into groups by their feedback. Each policy takes the guess with the
least Σ f(size) over the groups. f is a whole number, so that equal scores tie exactly.
"""

import math
from collections.abc import Callable
from functools import cached_property

import numpy as np

from ...core.policy import Policy, Reads
from ...core.types import Controls, Floats, Ints, States
from . import kernels
from .lexicon import Lexicon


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


class Splitter(Policy):
    """Takes the guess with the least Σ f(size). `score` is f, for the sizes 0, 1, 2, ..."""

    reads = Reads.STATISTIC
    ranks = True
    shortlist = 50

    def __init__(
        self,
        score: Callable[[Ints], Ints],
        lexicon: Lexicon,
        layout: kernels.Layout,
        hard: bool,
        start: States,
    ) -> None:
        self.score = score
        self.lexicon = lexicon
        self.layout = layout
        self.hard = hard
        self._start = start
        # The first guess takes the longest to rank, and is the same in every game.
        self._openings: dict[int, Controls] = {}

    def controls(self, states: States, noise: Floats) -> Controls:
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

    def _rank(self, states: States, count: int) -> Controls:
        lexicon = self.lexicon
        words = lexicon.table, lexicon.letters, lexicon.counts, lexicon.guess_of
        return kernels.best_guesses(states, count, self._rises, self.hard, self.layout, *words)

    @cached_property
    def _rises(self) -> Ints:
        return np.diff(self.score(np.arange(len(self.lexicon.answers) + 2)))


def guesses_needed(states: States, layout: kernels.Layout) -> Floats:
    """A rough count for n candidates: 2 - 1/n if one guess tells them apart, plus a little more."""
    count = np.bitwise_count(states[:, : layout.left]).sum(axis=1, dtype=float)
    return 2 - 1 / count + np.maximum(0, np.log(count / 4)) / 4.5

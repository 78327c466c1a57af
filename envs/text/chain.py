"""Markov chains, and the sparse table of transitions that n-gram models share with them."""

import reprlib
from collections.abc import Sequence
from typing import Any

import numpy as np

from ...core import checks
from ...core.errors import InputError
from ...core.io.matrices import square_matrix
from ...core.types import Controls, Floats, Ints, Mask

MAX_STATES = 100_000
MAX_MATRIX = 5000
MAX_SUCCESSORS = 100
SHORTLIST = 10


class WordChain:
    """A word's probability depends on a context, which here is the word before it."""

    memory = 1

    def __init__(self, size: int, contexts: Ints, words: Ints, weights: Floats) -> None:
        """The transitions come as three columns. Each context's weights are scaled to sum to 1."""
        arcs = contexts.astype(np.int64) * size + words
        order = np.argsort(arcs)
        costs = np.log(np.bincount(contexts, weights)[contexts] / weights)
        self.size = size
        self._arcs = arcs[order]
        self._costs = costs[order]
        self._ranked = words[np.lexsort((words, costs, contexts))]
        self._counts = np.bincount(contexts)
        self._firsts = self._counts.cumsum() - self._counts
        self.shortlist = min(SHORTLIST, int(self._counts.max()))

    def contexts(self, texts: Ints) -> Ints:
        return texts[:, -1].astype(np.int64)

    def costs(self, texts: Ints, words: Controls) -> Floats:
        places, found = find(self._arcs, self.contexts(texts) * self.size + words)
        return np.where(found, self._costs[places], np.inf)

    def best(self, texts: Ints, count: int) -> Controls:
        contexts = self.contexts(texts)[:, None]
        ranks = np.arange(count)
        words = self._ranked.take(self._firsts[contexts] + ranks, mode="clip")
        return np.where(ranks < self._counts[contexts], words, -1)

    def possible(self, texts: Ints) -> Mask:
        words = self.best(texts, self._counts[self.contexts(texts)].max(initial=0))
        possible = np.zeros((len(texts), self.size), bool)
        possible[np.nonzero(words >= 0)[0], words[words >= 0]] = True
        return possible

    def encode(self, text: str) -> list[int]:
        if not all(word.isdecimal() and len(word) < 10 for word in text.split()):
            raise InputError(f"A chain's words are its states' numbers, not {reprlib.repr(text)}.")
        return [checks.integer("A state", int(word), 0, self.size - 1) for word in text.split()]

    def decode(self, words: Sequence[int]) -> str:
        return " ".join(map(str, words))


def find(ascending: Ints, wanted: Ints) -> tuple[Ints, Mask]:
    places = np.searchsorted(ascending, wanted).clip(max=len(ascending) - 1)
    return places, ascending[places] == wanted


def random_chain(states: int = 100, successors: int = 5, chain_seed: int = 0) -> WordChain:
    """Each state has distinct successors, with uniform weights."""
    states = checks.integer("states", states, 1, MAX_STATES)
    successors = checks.integer("successors", successors, 1, min(states, MAX_SUCCESSORS))
    rng = np.random.default_rng(checks.integer("chain_seed", chain_seed, 0))
    words = np.concatenate([rng.choice(states, successors, replace=False) for _ in range(states)])
    return WordChain(
        states, np.arange(states).repeat(successors), words, 1 - rng.random(len(words))
    )


def given_chain(given: Any) -> WordChain:
    """From a matrix of transition probabilities."""
    matrix = square_matrix("chain", given, 1, MAX_MATRIX)
    if not (matrix >= 0).all() or not np.allclose(matrix.sum(axis=1), 1, rtol=0, atol=1e-6):
        raise InputError("Each row of chain must hold probabilities that sum to 1.")
    contexts, words = matrix.nonzero()
    return WordChain(len(matrix), contexts, words, matrix[contexts, words])

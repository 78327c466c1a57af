"""The heuristics and experts of RNA folding."""

import functools
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from ...core.discrete import Heuristic, Plans
from ...core.types import Ints, States
from . import kernels, vienna
from .kernels import MARKS
from .notation import Fold, as_state, sequence_of


class GreedyStems(Heuristic):
    """Closes the open brackets, and then adds the strongest stems that still fit."""

    def complete(self, states: States) -> Plans:
        return np.array([kernels.greedy_stems(x.copy(), _stems(sequence_of(x))) for x in states])


class Vienna(GreedyStems):
    """The completion with the least free energy. Where ViennaRNA finds none, the greedy one."""

    def complete(self, states: States) -> Plans:
        plans = super().complete(states)
        for plan, start in zip(plans, map(Fold.of, states), strict=True):
            if (fold := vienna.least_energy(start)) is not None:
                plan[: len(fold) - len(start)] = [MARKS.index(mark) for mark in fold[len(start) :]]
        return plans


@functools.lru_cache(maxsize=64)
def _stems(sequence: str) -> Ints:
    """Strongest first."""
    stems = kernels.list_stems(as_state(sequence, "", len(sequence))[: len(sequence)])
    return stems[np.argsort(stems[:, 0], kind="stable"), 1:].astype(np.int64, order="C")


def simple_energy(fold: Fold) -> float:
    state = as_state(fold.sequence, fold, len(fold))
    return float(kernels.play(state[None], np.empty((1, 0), np.int64))[0][0])


ENERGIES = {"simple": simple_energy, "vienna": vienna.energy}


@dataclass(frozen=True)
class LowerEnergy:
    energy: Callable[[Fold], float]

    def __call__(self, one: Fold, other: Fold) -> bool:
        return self.energy(one) < self.energy(other) - 1e-9

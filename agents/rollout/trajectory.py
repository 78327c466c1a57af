"""Choosing among complete trajectories, by cost or by an expert, under a constraint."""

import reprlib
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import reduce
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from ...core.discrete import Expert
from ...core.errors import InputError
from .contract import TIE


class Trajectory(NamedTuple):
    """A way from some state to the end."""

    controls: Any
    end: Any
    cost: float
    violation: float
    """How far it breaks the constraint; 0 if it is feasible."""


Better: TypeAlias = Callable[[Trajectory, Trajectory], bool]


def cheaper(one: Trajectory, other: Trajectory) -> bool:
    return one.cost < other.cost - TIE


@dataclass(frozen=True)
class AskExpert:
    expert: Expert
    solution: Callable[[Any], Any]
    """Turns the last state into what the expert sees."""

    def __call__(self, one: Trajectory, other: Trajectory) -> bool:
        verdict = self.expert(self.solution(one.end), self.solution(other.end))
        return yes_or_no("The expert", verdict)


@dataclass(frozen=True)
class Selection:
    """Which candidate becomes the tentative trajectory.

    Plain rollout takes the best candidate. Fortified rollout lets the tentative trajectory compete,
    so it can only improve. Simplified rollout stops at the first candidate that beats it.
    """

    better: Better
    fortified: bool
    simplified: bool

    def __call__(self, tentative: Trajectory, candidates: Iterable[Trajectory]) -> Trajectory:
        best = tentative if self.fortified else None
        for candidate in candidates:
            if best is None or self.beats(candidate, best):
                best = candidate
                if self.simplified and (self.fortified or self.beats(best, tentative)):
                    break
        return tentative if best is None else best

    def best_of(self, first: Trajectory, others: Iterable[Trajectory]) -> Trajectory:
        """Whatever the variant. Ties go to the earlier."""
        return reduce(lambda best, each: each if self.beats(each, best) else best, others, first)

    def beats(self, one: Trajectory, other: Trajectory) -> bool:
        """Only feasible trajectories are judged. Of the others, the nearer to feasible wins."""
        if one.violation or other.violation:
            return one.violation < other.violation
        return self.better(one, other)


def yes_or_no(who: str, verdict: object) -> bool:
    """A number is refused: whether 0 or -1 means yes depends on who wrote the function."""
    if not isinstance(verdict, bool | np.bool_):
        raise InputError(f"{who} must return True or False, not {reprlib.repr(verdict)}.")
    return bool(verdict)

"""Superheuristics and simplified rollout, for Q-factors that are expectations."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ...core.discrete import Superheuristic
from ...core.errors import InputError
from ...core.model import Model
from ...core.policy import RandomPolicy, resolve
from ...core.types import Controls, Floats, Policy, States
from .contract import TIE, Choice, Comparison, Expectation, Search, first_minimum
from .search import Listing

Base = str | Policy | Sequence[str | Policy] | None


def members(model: Model, base: Base) -> list[Policy | RandomPolicy]:
    """The policies that `base` names: one, or several as `a+b` or in a list."""
    if isinstance(base, str) and "+" in base and base not in model.policies:
        base = [name.strip() for name in base.split("+")]
    if isinstance(base, str) or not isinstance(base, Sequence):
        return [resolve(model, base)]
    if not base:
        raise InputError("base must name at least one policy.")
    return [policy for each in base for policy in members(model, each)]


def flatten(policies: Sequence[Policy | RandomPolicy]) -> list[Policy | RandomPolicy]:
    """With each superheuristic's members in its place, so that an expert can judge them all."""
    groups = (flatten(x.members) if isinstance(x, Superheuristic) else [x] for x in policies)
    return [policy for group in groups for policy in group]


@dataclass(frozen=True)
class BestOf:
    """Q(x, u) is the least over several base policies."""

    expectations: Sequence[Expectation]

    def q_factors(self, states: States, controls: Controls) -> tuple[Floats, Floats]:
        q, errors = np.stack([each.q_factors(states, controls) for each in self.expectations], 1)
        best = q.argmin(axis=0), np.arange(len(states))
        return q[best], errors[best]

    def deeper(self, search: Search) -> "BestOf":
        return BestOf([each.deeper(search) for each in self.expectations])


@dataclass(frozen=True, eq=False)
class FirstImprovement(Listing):
    """Simplified rollout: the first control that beats the base policy's, or else that one."""

    def __call__(self, expectation: Expectation, states: States, seed: int) -> Choice:
        controls, waiting = self._candidates(states, seed)
        q_factors = np.full(waiting.shape, np.inf)
        std_errors = np.zeros(waiting.shape)
        tried = np.zeros_like(waiting)
        while len(rows := np.flatnonzero(waiting.any(axis=1))):
            at = rows, waiting[rows].argmax(axis=1)
            q_factors[at], std_errors[at] = expectation.q_factors(states[rows], controls[at])
            tried[at] = True
            waiting[at] = False
            waiting[rows[q_factors[at] < q_factors[rows, 0] - TIE]] = False
        best = np.arange(len(states)), first_minimum(q_factors)
        comparison = Comparison(controls, tried, q_factors, std_errors)
        return Choice(controls[best], q_factors[best], [comparison])

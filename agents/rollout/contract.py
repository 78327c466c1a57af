"""Rollout's two independent parts: how a Q-factor is estimated, and how it is minimised."""

from typing import NamedTuple, Protocol

import numpy as np

from ...core.errors import InputError
from ...core.types import Controls, Floats, Ints, Mask, States

TIE = 1e-9


class Comparison(NamedTuple):
    """Candidate controls for each state, (batch, candidates, ...), and their Q-factors."""

    controls: Controls
    tried: Mask
    q_factors: Floats
    std_errors: Floats
    components: Ints | None = None
    """(candidates,): which component of the control each one varies."""


class Choice(NamedTuple):
    """The best control in each state, its Q-factor, and the comparisons that led to it."""

    controls: Controls
    values: Floats
    comparisons: list[Comparison]


class Expectation(Protocol):
    def q_factors(self, states: States, controls: Controls) -> tuple[Floats, Floats]:
        """The expected cost of each control and all that follows it, and the standard error."""

    def deeper(self, search: "Search") -> "Expectation":
        """One more step of lookahead: the same, with `search` choosing the second control."""


class Search(Protocol):
    @property
    def width(self) -> int:
        """About how many candidates it holds for one state, which sizes the chunks of work."""

    def __call__(self, expectation: Expectation, states: States, seed: int) -> Choice: ...


def compare(
    expectation: Expectation,
    states: States,
    controls: Controls,
    tried: Mask,
    first_q: Floats | None = None,
) -> Comparison:
    """The Q-factors of the candidates marked as `tried`. The others get infinity.

    `first_q` is the first candidate's, where an earlier comparison has found it.
    """
    if race := getattr(expectation, "race", None):
        return race(states, controls, tried, first_q)
    q_factors = np.full(tried.shape, np.inf)
    std_errors = np.zeros(tried.shape)
    if first_q is not None:
        q_factors[:, 0] = first_q
    where = tried.nonzero()
    q_factors[where], std_errors[where] = expectation.q_factors(states[where[0]], controls[where])
    return Comparison(controls, tried, q_factors, std_errors)


def first_minimum(q_factors: Floats) -> Ints:
    """In each row, the first Q-factor that ties with the least."""
    least = q_factors.min(axis=1, keepdims=True)
    if np.isnan(least).any():
        raise InputError("A Q-factor is NaN. Check the model's costs and the terminal value.")
    return (q_factors <= least + TIE).argmax(axis=1)

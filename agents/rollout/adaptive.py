"""Adaptive sampling: drop the controls that are clearly worse, and simulate the close ones more."""

import itertools
from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np

from ...core.batches import chunks
from ...core.numerics import noise
from ...core.numerics.jit import kernel
from ...core.types import Controls, Floats, Mask, States
from .contract import TIE, Comparison
from .sampled import Sampled, merge

LEAST, MOST = 8, 128  # simulations in the first heat
HEATS = 2
CLEARLY = 1.5  # standard errors of the paired difference


@dataclass(frozen=True)
class Adaptive(Sampled):
    """Heats on a quarter and a half of the simulations. The rest is for the survivors.

    The first control, the base policy's, is never dropped. So another replaces it only on the
    evidence of all the simulations. Each race starts on other simulations than the last, so that
    a rare gain which one agent's heat misses can show in the next agent's.
    """

    _races: Iterator[int] = field(default_factory=itertools.count, init=False, compare=False)

    def race(
        self, states: States, controls: Controls, tried: Mask, first_q: Floats | None
    ) -> Comparison:
        first = min(max(self.simulations >> HEATS, LEAST), MOST)
        ends = [first << heat for heat in range(HEATS) if first << heat < self.simulations]
        window = min(self.simulations, first << HEATS)
        order = np.roll(noise.streams(self.seed, 0, window), -first * next(self._races))
        costs = np.empty((*tried.shape, window))
        racing = tried.copy()
        gaps = np.zeros(tried.shape)
        errors = np.zeros(tried.shape)
        for begin, end in zip([0, *ends], [*ends, window], strict=True):
            racing[:, 0] = tried[:, 0] | (racing[:, 1:].any(axis=1) & (end < window))
            rows, columns = racing.nonzero()
            starts = states[rows]
            firsts = controls[rows, columns]
            for part in chunks(starts, end - begin):
                played = self.simulator.costs(starts[part], firsts[part], order[begin:end])
                costs[rows[part], columns[part], begin:end] = played
            if end < window:
                _drop_losers(costs, end, racing, gaps, errors)

        q = np.full(tried.shape, np.inf)
        if (at := racing.nonzero())[0].size:
            means, squares = np.zeros((2, len(at[0])))
            merge(means, squares, 0, costs[at])
            q[at], errors[at] = self.finish(states[at[0]], controls[at], means, squares, window)
        if first_q is not None:
            q[:, 0] = first_q
        # A dropped control gets its gap to the first one, and can never come out best.
        estimates = np.maximum(q[:, :1] + gaps, q.min(axis=1, keepdims=True) + 2 * TIE)
        return Comparison(controls, tried, np.where(tried & ~racing, estimates, q), errors)


@kernel
def _drop_losers(costs: Floats, count: int, racing: Mask, gaps: Floats, errors: Floats) -> None:
    """Compare each control with the leader, simulation by simulation."""
    for row in range(len(costs)):
        means = np.full(costs.shape[1], np.inf)
        for column in range(len(means)):
            if racing[row, column]:
                means[column] = costs[row, column, :count].mean()
        leader = means.argmin()
        for column in range(1, len(means)):
            if racing[row, column] and column != leader:
                own = costs[row, column, :count]
                best = costs[row, leader, :count]
                if (
                    means[column] - means[leader]
                    >= CLEARLY * (own - best).std() / (count - 1) ** 0.5
                ):
                    racing[row, column] = False
                    gaps[row, column] = means[column] - means[0]
                    errors[row, column] = own.std() / (count - 1) ** 0.5

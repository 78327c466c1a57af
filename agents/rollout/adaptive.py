"""Adaptive sampling: drop the controls that are clearly worse, and simulate the close ones more."""

from dataclasses import dataclass

import numpy as np

from ...core import noise
from ...core.batches import chunks
from ...core.jit import kernel
from ...core.types import Controls, Floats, Mask, States
from .contract import TIE, Comparison
from .sampled import Sampled, merge

LEAST, MOST = 8, 128  # simulations in the first heat
HEATS = 3
CLEARLY = 1.5  # standard errors of the paired difference


@dataclass(frozen=True)
class Adaptive(Sampled):
    """Heats on an eighth, a quarter and a half of the simulations. The rest is for the survivors.

    The first control, the base policy's, is never dropped. So another replaces it only on the
    evidence of all the simulations.
    """

    def race(
        self, states: States, controls: Controls, tried: Mask, first_q: Floats | None
    ) -> Comparison:
        first = min(max(self.simulations >> HEATS, LEAST), MOST)
        ends = [first << heat for heat in range(HEATS) if first << heat < self.simulations]
        costs = np.empty((*tried.shape, max(ends, default=0)))
        racing, gaps, errors = tried.copy(), np.zeros(tried.shape), np.zeros(tried.shape)
        for begin, end in zip([0, *ends], ends, strict=False):
            racing[:, 0] = tried[:, 0] | racing[:, 1:].any(axis=1)
            if not racing.any():
                break
            rows, columns = racing.nonzero()
            streams = noise.streams(self.seed, begin, end - begin)
            starts, firsts = states[rows], controls[rows, columns]
            for part in chunks(starts, len(streams)):
                played = self.simulator.costs(starts[part], firsts[part], streams)
                costs[rows[part], columns[part], begin:end] = played
            _drop_losers(costs, end, racing, gaps, errors)

        racing[:, 0], q = tried[:, 0], np.full(tried.shape, np.inf)
        if (at := racing.nonzero())[0].size:
            means, squares = np.zeros((2, len(at[0])))
            if ends:
                merge(means, squares, 0, costs[at])
            done = costs.shape[2]
            q[at], errors[at] = self.finish(states[at[0]], controls[at], means, squares, done)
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
                own, best = costs[row, column, :count], costs[row, leader, :count]
                if (
                    means[column] - means[leader]
                    >= CLEARLY * (own - best).std() / (count - 1) ** 0.5
                ):
                    racing[row, column], gaps[row, column] = False, means[column] - means[0]
                    errors[row, column] = own.std() / (count - 1) ** 0.5

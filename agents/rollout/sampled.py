"""Monte Carlo expectations, with common random numbers."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from ...core.batches import chunk_rows, chunks
from ...core.numerics import noise
from ...core.numerics.jit import kernel
from ...core.numerics.simulator import Simulator
from ...core.types import Controls, Floats, Key, States
from .contract import Search
from .memo import Memo

CHUNK_SIMULATIONS = 8192


@dataclass(frozen=True)
class Sampled:
    """Q(x, u) is the mean cost of simulations. The k-th of every control meets the same numbers."""

    simulator: Simulator
    simulations: int
    key: Key
    seed: int

    def q_factors(self, states: States, controls: Controls) -> tuple[Floats, Floats]:
        return self.finish(states, controls, np.zeros(len(states)), np.zeros(len(states)), 0)

    def finish(
        self, states: States, controls: Controls, means: Floats, squares: Floats, done: int
    ) -> tuple[Floats, Floats]:
        """Go on from the means and sums of squared deviations of the first `done` simulations."""
        total = self.simulations
        size = min(total, CHUNK_SIMULATIONS, chunk_rows(states))
        for first in range(done, total, size):
            streams = noise.streams(self.seed, first, min(size, total - first))
            for part in chunks(states, size):
                costs = self.simulator.costs(states[part], controls[part], streams)
                merge(means[part], squares[part], first, costs)
        if total > 1:
            return means, np.sqrt(squares / (total * (total - 1)))
        return means, np.full(len(states), np.nan if self.simulator.model.noise_size else 0.0)

    def deeper(self, search: Search) -> "Sampled":
        """The second control is chosen on other simulations than the ones that then score it.

        So it depends on the state reached and on nothing that lies ahead: it is not clairvoyant.
        """
        policy = Memo(partial(self._best, search), self.key, search.width)
        simulator = replace(self.simulator, lookahead=(policy, *self.simulator.lookahead))
        return replace(self, simulator=simulator, seed=noise.derive("deeper", self.seed))

    def _best(self, search: Search, states: States) -> Controls:
        return search(self, states, self.seed).controls


@kernel
def merge(means: Floats, squares: Floats, count: int, costs: Floats) -> None:
    """Add costs to running means and sums of squared deviations that cover `count` so far."""
    added = costs.shape[1]
    for row in range(len(costs)):
        total = total_squares = 0.0
        origin = costs[row, 0] if np.isfinite(costs[row, 0]) else 0.0  # guards against cancellation
        for cost in costs[row]:
            total += cost - origin
            total_squares += (cost - origin) ** 2
        mean = origin + total / added
        share = added / (count + added)
        squares[row] += total_squares - total**2 / added + (mean - means[row]) ** 2 * count * share
        means[row] = means[row] * (1 - share) + mean * share

"""Adaptive sampling: drop the controls that are clearly worse, and simulate the close ones more."""

import itertools
from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np

from ...core.model import chunks
from ...core.numerics import noise
from ...core.numerics.costs import TIE, Costs, exceeds, worse
from ...core.numerics.jit import kernel
from ...core.types import Controls, Floats, Mask, States
from .q_factors import Comparison, Sampled, merge

LEAST = 8  # simulations in the first heat
MOST = 128
HEATS = 2
CLEARLY = 1.5  # standard errors of the paired difference


@dataclass(eq=False)
class Adaptive(Sampled):
    """Heats on a quarter and a half of the simulations. The rest is for the survivors.

    The first control, the base policy's, is never dropped. So another replaces it only on the
    evidence of all the simulations. Each race starts on other simulations than the last, so that
    a rare gain which one agent's heat misses can show in the next agent's.
    """

    _races: Iterator[int] = field(default_factory=itertools.count, init=False)

    def compare(
        self, states: States, controls: Controls, tried: Mask, known: Costs | None = None
    ) -> Comparison:
        first = min(max(self.simulations >> HEATS, LEAST), MOST)
        ends = [first << heat for heat in range(HEATS) if first << heat < self.simulations]
        window = min(self.simulations, first << HEATS)
        order = np.roll(noise.streams(self.seed, 0, window), -first * next(self._races))
        costs = np.empty((*tried.shape, window))
        violations, errors = np.zeros((2, *tried.shape))
        when_dropped = np.zeros((*tried.shape, 2))  # a control's mean, and the first one's
        racing = tried.copy()
        has_first = tried[:, 0] | (known is not None)
        for begin, end in zip([0, *ends], [*ends, window], strict=True):
            racing[:, 0] = tried[:, 0] | (has_first & racing[:, 1:].any(axis=1) & (end < window))
            rows, columns = racing.nonzero()
            starts = states[rows]
            firsts = controls[rows, columns]
            for part in chunks(starts, end - begin):
                played = self.simulator.costs(starts[part], firsts[part], order[begin:end])
                costs[rows[part], columns[part], begin:end] = played.cost
                if np.count_nonzero(played.violation):
                    violations[rows[part], columns[part]] += played.violation * (end - begin)
            if end < window:
                _drop_losers(
                    costs, violations, end, self.shallower is None, racing, when_dropped, errors
                )

        comparison = Comparison.blank(controls, tried, known)
        if (at := racing.nonzero())[0].size:
            moments = np.zeros((3, len(at[0])))
            merge(moments, 0, 0, costs[at], violations[at] / window)
            comparison.fill(at, self.go_on(states[at[0]], controls[at], moments, done=window))
        _estimate_dropped(*comparison[2:5], tried & ~racing, violations, when_dropped, errors)
        return comparison


@kernel
def _drop_losers(
    costs: Floats,
    violations: Floats,
    count: int,
    drops_ties: bool,
    racing: Mask,
    when_dropped: Floats,
    errors: Floats,
) -> None:
    """Compare each control with the leader, simulation by simulation.

    `violations` holds sums. That of a dropped control becomes its mean.
    """
    for row in range(len(costs)):
        means = np.full(costs.shape[1], np.inf)
        leader = racing[row].argmax()
        for column in range(len(means)):
            if racing[row, column]:
                means[column] = costs[row, column, :count].mean()
                if worse(
                    means[leader], violations[row, leader], means[column], violations[row, column]
                ):
                    leader = column
        for column in range(1, len(means)):
            if racing[row, column] and column != leader:
                own = costs[row, column, :count]
                doubt = CLEARLY * (own - costs[row, leader, :count]).std() / (count - 1) ** 0.5
                bar = means[leader] + doubt
                if exceeds(means[column], bar) or (drops_ties and not exceeds(bar, means[column])):
                    racing[row, column] = False
                    violations[row, column] /= count
                    when_dropped[row, column, 0] = means[column]
                    when_dropped[row, column, 1] = means[0]
                    errors[row, column] = own.std() / (count - 1) ** 0.5


@kernel
def _estimate_dropped(
    cost: Floats,
    violation: Floats,
    std_error: Floats,
    dropped: Mask,
    violations: Floats,
    when_dropped: Floats,
    errors: Floats,
) -> None:
    """A dropped control gets its gap to the first one, and can never come out best."""
    for row in range(len(cost)):
        safest = violation[row].min()
        cheapest = cost[row][violation[row] == safest].min()
        for column in np.flatnonzero(dropped[row]):
            own, first = when_dropped[row, column]
            estimate = own + cost[row, 0] - first if cost[row, 0] + first < np.inf else own
            floor = cheapest + 4 * TIE * abs(cheapest) + 1e-300
            cost[row, column] = estimate if estimate > floor else floor
            violation[row, column] = max(safest, violations[row, column])
            std_error[row, column] = errors[row, column]

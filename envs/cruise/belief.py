"""Identifying a and b from the measured speeds: Bayes's rule on a grid of plants."""

import numpy as np

from ...core.numerics.jit import kernel
from ...core.problems.plants import Plants
from ...core.types import Array, Floats, States
from .kernels import LEFT, MEASURED, READINGS, TARGET, THROTTLES, CarRules

GRID = 20, 40  # values of a, and of b
FLOOR = 1e-100  # no plant is ever ruled out for good
FAR = 40.0  # a log-likelihood this far below the best one counts as this far


class GridBelief:
    """Each plant on the grid has a probability, and a Kalman estimate of the speed.

    A jump redraws a parameter, so at each stage a share of the probability spreads along its axis.
    That keeps the belief ready for a change, however long the speed has been constant.
    """

    def __init__(self, rules: CarRules, has_readings: bool) -> None:
        self.rules = rules
        self.has_readings = has_readings
        lows = rules.lows[:2]
        widths = np.subtract(rules.highs, rules.lows)[:2]
        counts = np.where(widths > 0, GRID, 1)
        self._cell = widths / counts
        self._axes = [lows[i] + self._cell[i] * (np.arange(counts[i]) + 0.5) for i in range(2)]
        self._a, self._b = (
            each.ravel() for each in np.meshgrid(self._axes[0], self._axes[1], indexing="ij")
        )
        self._weights = np.empty(counts)
        self._speeds = np.empty(counts)
        self._variance = 0.0
        self._seen = np.empty(0)

    def see(self, observation: Array) -> States:
        state = np.concatenate([np.empty(MEASURED), observation])
        if state[LEFT] == 1 or not len(self._seen):
            self._restart(state)
        elif state[LEFT] != self._seen[LEFT]:  # a second look teaches nothing
            a, b = self._axes
            self._variance = _weigh(
                self._weights, self._speeds, a, b, self._cell, self._variance,
                state[THROTTLES], state[MEASURED], self.rules,
            )  # fmt: skip
            _spread(self._weights, self._speeds, self.rules.p_change)
            _spread(self._weights.T, self._speeds.T, self.rules.p_change)
            self._read(state)
        weights = self._weights.ravel()
        state[:MEASURED] = weights @ self._speeds.ravel(), weights @ self._a, weights @ self._b
        self._seen = state
        return state[None].copy()

    def hypotheses(self) -> tuple[Plants, Floats]:
        targets = np.full(self._a.size, self._seen[TARGET])
        return Plants(self._speeds.flatten(), targets, self._a, self._b), self._weights.flatten()

    @property
    def covariance(self) -> Floats:
        """Of (a, b)."""
        between = np.cov([self._a, self._b], aweights=self._weights.ravel(), bias=True)
        return between + np.diag(self._cell**2 / 12)

    def _restart(self, state: Floats) -> None:
        """An episode starts at the target. One that is joined later has only its measurement."""
        fresh = state[LEFT] == 1
        self._weights[:] = 1 / self._weights.size
        self._speeds[:] = state[TARGET if fresh else MEASURED]
        self._variance = 0.0 if fresh else self.rules.deviations[1] ** 2
        self._read(state)

    def _read(self, state: Floats) -> None:
        if self.has_readings:
            variances = np.square(self.rules.deviations[2:]) + self._cell**2 / 12 + FLOOR
            a, b = ((self._axes[i] - state[READINGS + i]) ** 2 / variances[i] for i in range(2))
            surprises = (a[:, None] + b) / 2
            self._weights *= np.exp(surprises.min() - surprises) + FLOOR
            self._weights /= self._weights.sum()


@kernel
def _weigh(
    weights: Floats,
    speeds: Floats,
    a: Floats,
    b: Floats,
    cell: Floats,
    variance: float,
    control: float,
    measured: float,
    rules: CarRules,
) -> float:
    """Weigh each plant by how well it predicted the measurement. Returns the speed's variance."""
    coarseness = ((cell[0] * measured) ** 2 + (cell[1] * control) ** 2) / 12
    variance = a.mean() ** 2 * variance + rules.deviations[0] ** 2 + coarseness + FLOOR
    total = variance + rules.deviations[1] ** 2
    surprises = np.empty(weights.shape)
    for i in range(len(a)):
        for j in range(len(b)):
            predicted = a[i] * speeds[i, j] + b[j] * control
            speeds[i, j] = predicted + variance / total * (measured - predicted)
            surprises[i, j] = (measured - predicted) ** 2 / (2 * total)
    least = surprises.min()
    unlikely = np.exp(-FAR)
    for i in range(len(a)):
        for j in range(len(b)):
            excess = surprises[i, j] - least
            weights[i, j] = weights[i, j] * (np.exp(-excess) if excess < FAR else unlikely) + FLOOR
    weights /= weights.sum()
    return variance * (1 - variance / total)


@kernel
def _spread(weights: Floats, speeds: Floats, chance: float) -> None:
    """With some chance, the parameter along each row is redrawn. The speeds move with it."""
    count = weights.shape[1]
    for i in range(len(weights)):
        mass = moment = 0.0
        for j in range(count):
            mass += weights[i, j]
            moment += weights[i, j] * speeds[i, j]
        for j in range(count):
            kept = (1 - chance) * weights[i, j]
            weights[i, j] = kept + chance * mass / count
            speeds[i, j] = (kept * speeds[i, j] + chance * moment / count) / weights[i, j]

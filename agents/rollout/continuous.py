"""Rollout over a continuous control, by coordinate search."""

from functools import cached_property

import numpy as np

from ...core.controls import ContinuousControls
from ...core.numerics.costs import no_costs, shown
from ...core.numerics.jit import kernel
from ...core.types import Floats, Mask, States
from .q_factors import Choice, Comparison, QFactors
from .rollout import RolloutAgent

POINTS = 9
MAX_ROUNDS = 40
RESOLUTION = 2e-7  # of an action in float32
SETTLED = 1e-7  # a gain below this share of the Q-factor is not worth another round


class CoordinateSearchRollout(RolloutAgent):
    """Searches along one axis at a time, on a grid that closes in on the best point.

    It starts at the base policy's control, so it ends no worse. Common random numbers make a
    sampled Q-factor as smooth as the true one.
    """

    def minimise(self, states: States, q_factors: QFactors) -> Choice:
        box = self.model.control_set
        assert isinstance(box, ContinuousControls)
        controls = box.clip(q_factors.base_controls(states))
        value = no_costs(len(states))
        comparisons = []
        rows = np.arange(len(states))  # those that have not settled
        guesses = controls.copy()
        radii = np.repeat(self._reach[None], len(states), axis=0)

        for _ in range(MAX_ROUNDS):
            tried = np.ones((len(rows), self.width), bool)
            promising = np.zeros(len(rows), bool)
            for axis in range(len(box.low)):
                window = guesses[:, axis], radii[:, axis], box.low[axis], box.high[axis]
                candidates = controls[rows, None].repeat(self.width, axis=1)
                _lay_grid(candidates[:, 1:, axis], *window)
                candidates = box.playable(candidates)
                comparisons.append(q_factors.compare(states[rows], candidates, tried))
                best = comparisons[-1].choose(comparisons[-1].least().argmax(axis=1))
                controls[rows] = best.controls
                value.cost[rows], value.violation[rows] = best.value
                heights = _heights(comparisons[-1])
                _zoom(candidates[:, :, axis], heights, *window, len(box.low) > 1, promising)
            rows = rows[promising]
            if not len(rows):
                break
            guesses = guesses[promising]
            radii = radii[promising]
        return Choice(controls, value, comparisons)

    @property
    def width(self) -> int:
        """The control so far, the guess, and the grid."""
        return POINTS + 2

    @cached_property
    def _reach(self) -> Floats:
        return 2 * self.model.control_scale()


def _heights(comparison: Comparison) -> Floats:
    """What the search descends: the violation while that can fall, and then the cost."""
    cost = comparison.cost
    violation = comparison.violation
    if not np.count_nonzero(violation):
        return cost
    safest = violation.min(axis=1, keepdims=True)
    can_fall = (safest > 0) & ((violation == safest).sum(axis=1, keepdims=True) <= 3)
    return np.where(can_fall, violation, shown(cost, violation))


@kernel
def _lay_grid(out: Floats, guess: Floats, radius: Floats, low: float, high: float) -> None:
    """The guess, and then even points around it."""
    for k in range(len(out)):
        left = max(low, guess[k] - radius[k])
        right = min(high, guess[k] + radius[k])
        out[k, 0] = guess[k]
        for i in range(POINTS):
            out[k, 1 + i] = left + (right - left) * i / (POINTS - 1)


@kernel
def _zoom(
    points: Floats,
    heights: Floats,
    guess: Floats,
    radius: Floats,
    low: float,
    high: float,
    has_other_axes: bool,
    promising: Mask,
) -> None:
    """Move each guess to the vertex of the parabola around its grid's best point.

    Marks the rows in which another round may gain enough.
    """
    for k in range(len(points)):
        grid = points[k, 2:]
        q = heights[k, 2:]
        best = int(q.argmin())
        spacing = grid[1] - grid[0]
        middle = min(max(best, 1), POINTS - 2)
        left, centre, right = q[middle - 1 : middle + 2]
        slope = (right - left) / 2
        bend = left - 2 * centre + right
        guess[k] = grid[best]
        hope = q[best]
        if best != middle and low < guess[k] < high and q[best] < centre < np.inf:
            radius[k] *= 4  # the least may lie beyond the grid
            hope = 2 * q[best] - centre
        else:
            radius[k] = max(spacing, RESOLUTION * abs(guess[k]))
            below = q[max(best - 1, 0)]
            above = q[min(best + 1, POINTS - 1)]
            if max(below, above) == np.inf and spacing > RESOLUTION * abs(guess[k]):
                # The least may lie at the edge of what is allowed.
                guess[k] = points[k, heights[k].argmin()]
                inside = min(below, above)
                hope = -np.inf if inside in (q[best], np.inf) else 2 * q[best] - inside
            elif 0 < bend < np.inf and abs(slope) < bend:
                guess[k] = grid[middle] - spacing * slope / bend
                hope = centre - slope**2 / (2 * bend)
        least = heights[k].min()
        reached = heights[k, 0] if has_other_axes else least  # a move may open up another axis
        promising[k] |= reached - min(hope, least) > SETTLED * abs(least)

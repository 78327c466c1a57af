"""Minimising the Q-factor over a continuous control."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from gymnasium import spaces

from ...core.model import Model
from ...core.numerics.jit import kernel
from ...core.policy import RandomPolicy
from ...core.types import Floats, Policy, States
from ..base import follow
from .contract import Choice, Expectation, compare, first_minimum

POINTS = 9
MAX_ROUNDS = 40
SETTLED = 1e-7  # a gain below this share of the Q-factor is not worth another round


@dataclass(frozen=True, eq=False)
class Refining:
    """Searches along one axis at a time, on a grid that closes in on the best point.

    It starts at the base policy's control, so it ends no worse. Common random numbers make a
    sampled Q-factor as smooth as the true one.
    """

    model: Model
    base: Policy | RandomPolicy
    width = POINTS + 2

    def __call__(self, expectation: Expectation, states: States, seed: int) -> Choice:
        low, high, scale = self._box
        controls = np.clip(follow(self.base, states, seed), low, high)
        values = np.empty(len(states))
        guesses = controls.copy()
        radii = np.repeat(scale[None], len(states), axis=0)
        rows, comparisons = np.arange(len(states)), []  # the rows that have not settled

        for _ in range(MAX_ROUNDS):
            tried = np.ones((len(rows), self.width), bool)
            promising = np.zeros(len(rows), bool)
            for axis in range(len(low)):
                zoom = guesses[:, axis], radii[:, axis], low[axis], high[axis]
                candidates = controls[rows, None].repeat(self.width, axis=1)
                _lay_grid(candidates[:, 1:, axis], *zoom)
                comparisons.append(compare(expectation, states[rows], candidates, tried))
                q = comparisons[-1].q_factors
                best = np.arange(len(rows)), first_minimum(q)
                controls[rows] = candidates[best]
                values[rows] = q[best]
                least = q[best]
                hopes = _zoom(candidates[:, 2:, axis], q[:, 2:], *zoom)
                # With several axes, a move along one can open up another.
                reached = least if len(low) == 1 else q[:, 0]
                promising |= reached - np.minimum(hopes, least) > SETTLED * abs(least)
            rows = rows[promising]
            guesses = guesses[promising]
            radii = radii[promising]
            if not len(rows):
                break
        return Choice(controls, values, comparisons)

    @cached_property
    def _box(self) -> tuple[Floats, Floats, Floats]:
        space = self.model.control_space
        assert isinstance(space, spaces.Box)
        return space.low.astype(float), space.high.astype(float), 2 * self.model.control_scale()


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
    grid: Floats, q: Floats, guess: Floats, radius: Floats, low: float, high: float
) -> Floats:
    """Move each guess to the vertex of the parabola around its grid's best point.

    Returns the Q-factor that the next round may hope for.
    """
    hopes = np.empty(len(grid))
    for k in range(len(grid)):
        best = q[k].argmin()
        spacing = grid[k, 1] - grid[k, 0]
        middle = min(max(best, 1), POINTS - 2)
        left = q[k, middle - 1]
        centre = q[k, middle]
        right = q[k, middle + 1]
        slope = (right - left) / 2
        bend = left - 2 * centre + right
        guess[k] = grid[k, best]
        hopes[k] = q[k, best]
        if best != middle and low < guess[k] < high and q[k, best] < centre:  # it may lie beyond
            radius[k] = 4 * radius[k]
            hopes[k] = 2 * q[k, best] - centre
            continue
        radius[k] = max(spacing, 1e-9 * abs(guess[k]))
        if 0 < bend < np.inf and abs(slope) < bend:
            guess[k] = grid[k, middle] - spacing * slope / bend
            hopes[k] = centre - slope**2 / (2 * bend)
    return hopes

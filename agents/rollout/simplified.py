"""Simplified rollout: any control with Q(x, u) < Q(x, μ(x)) will do, so take the first found."""

import numpy as np

from ...core.types import States
from .q_factors import Choice, Comparison, QFactors
from .rollout import RolloutAgent


class SimplifiedRollout(RolloutAgent):
    """Tries the controls in order, and keeps the base policy's if none beats it.

    A longer lookahead has to beat the choice of the next shorter one instead. Only so is it sure to
    do no worse than the base policy.
    """

    def minimise(self, states: States, q_factors: QFactors) -> Choice:
        controls, waiting = self.candidates(states, first=q_factors.base_controls(states))
        rows = np.arange(len(states))
        to_beat = np.zeros(len(states), int)
        if q_factors.shallower is not None:
            shorter = self.minimise(states, q_factors.shallower).controls[:, None]
            same = (controls == shorter).reshape(*waiting.shape, -1).all(axis=2)
            to_beat = same.argmax(axis=1)

        comparison = Comparison.blank(controls, np.zeros_like(waiting))
        chosen = to_beat.copy()
        at = rows, to_beat
        while len(at[0]):
            comparison.fill(at, q_factors(states[at[0]], controls[at]))
            comparison.tried[at] = True
            waiting[at] = False
            beaten = ~comparison.least()[at[0], to_beat[at[0]]]
            chosen[at[0][beaten]] = at[1][beaten]
            waiting[at[0][beaten]] = False
            searching = np.flatnonzero(waiting.any(axis=1))
            at = searching, waiting[searching].argmax(axis=1)
        return comparison.choose(chosen)

"""Minimising the Q-factor one agent at a time: n·m candidates in place of n^m."""

from dataclasses import dataclass

import numpy as np

from ...core.model import Model
from ...core.policy import RandomPolicy
from ...core.spaces import mask_shape
from ...core.types import Policy, States
from ..base import follow
from .contract import Choice, Expectation, compare, first_minimum


@dataclass(frozen=True, eq=False)
class OneAtATime:
    """Each agent picks its best move, given the earlier picks and the later agents' base moves.

    In a fixed order, it is agent i's turn in round i. In the optimised order, every agent that has
    not picked yet tries its moves in each round, and the one that gains most picks.
    """

    model: Model
    base: Policy | RandomPolicy
    optimize_order: bool

    @property
    def width(self) -> int:
        agents, moves = mask_shape(self.model.control_space)
        return agents * moves

    def __call__(self, expectation: Expectation, states: States, seed: int) -> Choice:
        rows = np.arange(len(states))
        controls = follow(self.base, states, seed)
        untried = self.model.legal(states).copy()  # (batch, agents, moves)
        count, width = untried.shape[1:]
        untried[rows[:, None], np.arange(count), controls] = False
        values = np.full(len(states), np.inf)
        comparisons = []

        for turn in range(count):
            agents = range(count) if self.optimize_order else range(turn, turn + 1)
            # Candidate 0 is the control so far. Only the first round has to simulate it.
            candidates = controls[:, None].repeat(1 + len(agents) * width, axis=1)
            components = np.full(candidates.shape[1], -1)
            for place, agent in enumerate(agents):
                columns = slice(1 + place * width, 1 + (place + 1) * width)
                candidates[:, columns, agent] = range(width)
                components[columns] = agent
            tried = np.empty(candidates.shape[:2], bool)
            tried[:, 0] = turn == 0
            tried[:, 1:] = untried[:, agents.start : agents.stop].reshape(len(states), -1)

            comparison = compare(expectation, states, candidates, tried, values if turn else None)
            comparisons.append(comparison._replace(components=components))
            best = first_minimum(comparison.q_factors)
            controls = candidates[rows, best]
            values = comparison.q_factors[rows, best]

            if self.optimize_order:
                untried[rows, components[best]] = False
                untried[best == 0] = False  # nobody gains, so nobody would in a later round
                if not untried.any():
                    break
        return Choice(controls, values, comparisons)

"""Catch and Tiger, the standard examples of OpenSpiel and pomdp-py, as batch models.

Catch is also here as a compiled class.
"""

import numpy as np
from gymnasium import spaces
from numba import njit

from rollahead import FiniteModel, Outcomes

LISTEN, OPEN_LEFT, OPEN_RIGHT = range(3)


class PlainCatch:
    """A state is the ball's row and column, and the paddle's column."""

    compiled = True
    controls = -1, 0, 1

    def __init__(self, rows=10, columns=5):
        self.rows, self.columns = rows, columns

    def starts(self):
        return [((0, ball, self.columns // 2), 1 / self.columns) for ball in range(self.columns)]

    def step(self, state, move, w):
        row, ball, paddle = state
        paddle = min(max(paddle + move, 0), self.columns - 1)
        if row + 2 < self.rows:
            return (row + 1, ball, paddle), 0, False
        return (row + 1, ball, paddle), -1 if ball == paddle else 1, True


class Catch(FiniteModel):
    """A ball falls a row each stage. A paddle in the last row moves left, stays or moves right.

    A state is the ball's row and column, the paddle's column, and a 0 that pads it to eight bytes.
    Catching the ball costs -1, and missing it 1.
    """

    branching = 1

    def __init__(self, rows=10, columns=5):
        self.rows, self.columns = rows, columns
        self.control_space = spaces.Discrete(3)
        self.observation_space = spaces.Box(0, max(rows, columns), (4,), np.int16)

    def starts(self):
        states = np.array([(0, ball, self.columns // 2, 0) for ball in range(self.columns)])
        return states.astype(np.int16), np.full(self.columns, 1 / self.columns)

    def initial(self, rng, count):
        return rng.choice(self.starts()[0], count)

    def outcomes(self, states, controls):
        return Outcomes(np.arange(len(states)), np.zeros(len(states)), np.ones(len(states)))

    def step(self, states, controls, w):
        return _fall(states, controls, self.rows, self.columns)


@njit
def _fall(states, controls, rows, columns):
    after, costs, done = states.copy(), np.zeros(len(states)), np.zeros(len(states), np.bool_)
    for i in range(len(states)):
        after[i, 0] += 1
        after[i, 2] = min(max(states[i, 2] + controls[i] - 1, 0), columns - 1)
        if after[i, 0] == rows - 1:
            costs[i], done[i] = -1 if after[i, 1] == after[i, 2] else 1, True
    return after, costs, done


class Tiger(FiniteModel):
    """A tiger is behind one of two doors. Listening costs 1, and is right 85% of the time.

    Opening the tiger's door costs 100, the other -10, and either places the tiger afresh. A state
    is the stages left and the belief: how many more growls came from the left than from the right.
    w is 2 if the tiger is on the left, plus 1 if a growl would come from there.
    """

    noise_size, branching, discount = 1, 4, 0.95

    def __init__(self, stages):
        self.stages = stages
        self.control_space = spaces.Discrete(3)
        self.observation_space = spaces.Box(-stages, stages, (2,), np.int32)
        left = self.belief(np.arange(-stages, stages + 1))[:, None]
        self._chances = np.hstack([(1 - left) * [0.85, 0.15], left * [0.15, 0.85]])
        self._bounds = self._chances.cumsum(axis=1)

    @staticmethod
    def belief(growls):
        """The chance that the tiger is on the left."""
        return 1 / (1 + (0.15 / 0.85) ** growls)

    def starts(self):
        return np.array([[self.stages, 0]], np.int32), np.ones(1)

    def initial(self, rng, count):
        return self.starts()[0].repeat(count, axis=0)

    def outcomes(self, states, controls):
        rows, w = np.indices((len(states), 4)).reshape(2, -1)
        return Outcomes(rows, w, self._chances[self.stages + states[:, 1]].ravel())

    def disturbance(self, states, controls, noise):
        return _draw(states, noise, self._bounds, self.stages)

    def step(self, states, controls, w):
        return _act(states, controls, w)


@njit
def _draw(states, noise, bounds, stages):
    w = np.zeros(len(states), np.int64)
    for i in range(len(states)):
        for outcome in range(3):
            w[i] += noise[i, 0] >= bounds[stages + states[i, 1], outcome]
    return w


@njit
def _act(states, controls, w):
    after, costs, done = np.empty_like(states), np.empty(len(w)), np.empty(len(w), np.bool_)
    for i in range(len(states)):
        listens, is_eaten = controls[i] == LISTEN, (controls[i] == OPEN_LEFT) == (w[i] >= 2)
        after[i, 0] = states[i, 0] - 1
        after[i, 1] = states[i, 1] + 2 * (w[i] & 1) - 1 if listens else 0
        costs[i], done[i] = 1 if listens else 100 if is_eaten else -10, states[i, 0] == 1
    return after, costs, done

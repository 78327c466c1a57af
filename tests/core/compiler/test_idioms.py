"""Everyday Python gives the same numbers compiled, also where the trial has not been."""

import itertools
import math
from dataclasses import dataclass
from enum import IntEnum

import numpy as np

import rollahead

RARE = 9


class Side(IntEnum):
    LEFT = 0
    RIGHT = 1


@dataclass
class Results:
    k: int
    values: np.ndarray


class Idioms:
    """The next state holds what `compute` gives, but only from a state that no episode reaches."""

    compiled = True
    controls = (0,)
    rows = ("S.#", "..G")

    def __init__(self):
        self.listed = [1, 2, 3]
        self.neighbours = {0: [1], RARE: [0, 2]}
        self.start = Results(0, np.zeros(len(self.compute(RARE, np.random.default_rng(0)))))

    def base_policy(self, state):
        best = None
        for control in self.controls:
            if control in (0, 1):
                best = control
        return best

    def disturbance(self, state, control, rng):
        return rng

    def step(self, state, control, rng):
        if state.k == RARE:
            state.values = self.compute(state.k, rng)
        return state, 0, True

    def compute(self, k, rng):
        return np.concatenate((self.scopes(k, rng), self.library(k)))

    @staticmethod
    def less(a, b):
        return a - b

    def scopes(self, k, rng):
        def scaled(x):
            return x * k

        def is_up(side="up"):
            return side == "up"

        x = 2
        pair = k, 2
        shifted = np.arange(4)
        shifted[1:] += shifted[:-1]
        heads = any([rng.random() < 2 for _ in range(3)])  # noqa: C419
        return np.array([
            min(range(3), key=lambda j: sum(abs(j - i - 1) for i in range(3))),
            max(range(3), key=lambda a: min(range(3), key=lambda b: abs(a - b))),
            sorted(range(3), key=lambda j: sum(-j * i for i in range(3)))[0],
            min((x for x in range(4)), key=lambda y: abs(y - x)),
            sum(scaled(k) for k in range(3)),
            is_up(),
            self.less(*pair),
            shifted[3],
            heads + rng.random(),
        ])  # fmt: skip

    def library(self, k):
        row = k % 2
        move = "N" if row else "W"
        board = np.eye(2) * k
        return np.array([
            float("-inf"),
            float(k > 0),
            self.rows[row][2] == "G",
            len(self.rows[row]) + self.rows[row].count("."),
            move in "NS",
            "SNEW".index(move),
            sum(a * b for a, b in itertools.product((1, k), repeat=2)),
            sum(place * x for place, x in enumerate(self.listed, start=1)),
            math.comb(k, 4) + math.factorial(k) + k.bit_count() + Side(row),
            math.dist((0, k), (3, 5)),
            (np.array(self.listed) * 2).sum() + np.mean([k, 2]),
            len(self.neighbours.get(k, [])) + len(self.neighbours.get(-k, [])),
            board.any(axis=0).sum() + np.all(board, axis=1).sum(),
            k**-2,
            max(x for x in {k, 3}),
        ])  # fmt: skip


def test_idioms():
    problem = Idioms()
    model = rollahead.lift(problem)
    controls = np.zeros(1, int)
    found = []
    for each in (model, model.python):
        states = each.state_of(np.array([Results(RARE, problem.start.values.copy())]))
        w = each.disturbance(states, controls, np.array([[0.5]]))
        found.append(each.observe(each.step(states, controls, w)[0])[0].values)
    assert found[1].all()
    np.testing.assert_allclose(*found, rtol=1e-12)

"""Rollout's promise on small random problems, against dense linear algebra."""

import numpy as np
import pytest
from gymnasium import spaces
from hypothesis import given, settings
from hypothesis import strategies as st

import rollahead
from rollahead import make_agent

STATES, END = 5, 5
CONTROLS = np.array([[0, 0], [0, 1], [1, 0], [1, 1]])
SCALES = 1e-12, 3e-7, 0.1, 5.69e7, 1e12


class Maze(rollahead.FiniteModel):
    """Two agents, and whole costs, so that ties abound. One control waits for free.

    Only an outcome that ends the episode gains, so no cycle does. The base policies surely end.
    """

    control_space = spaces.MultiDiscrete([2, 2])
    observation_space = spaces.Discrete(STATES + 1)

    def __init__(self, seed, random, constrained, discount=1.0, scale=1.0):
        rng, shape = np.random.default_rng(seed), (STATES, 4, 2)
        self.noise_size, self.branching = int(random), 2
        self.chances = np.array([0.3, 0.7] if random else [0.0, 1.0])
        self.discount, self.scale = discount, scale
        self.after = rng.integers(END + 1, size=shape)
        self.habits = rng.integers(4, size=(2, STATES))
        for state in range(STATES):
            self.after[state, self.habits[:, state], 1] = rng.integers(state + 1, END + 1, size=2)
        self.costs = rng.choice([0, 0, 1, 2], shape) - (self.after == END) * rng.integers(
            5, size=shape
        )
        for state in range(STATES):
            waits = rng.choice(np.setdiff1d(range(4), self.habits[:, state]))
            self.after[state, waits], self.costs[state, waits] = state, 0
        self.unsafe = np.append(constrained * rng.choice([0, 0, 1, 2], STATES), 0.0)
        self.policies = {"a": self.habit(0), "b": self.habit(1)}

    def habit(self, which):
        return lambda states: CONTROLS[self.habits[which, states]]

    def initial(self, rng, count):
        return rng.integers(STATES, size=count)

    def starts(self):
        return np.arange(STATES), np.full(STATES, 1 / STATES)

    def disturbance(self, states, controls, noise):
        return (noise.sum(axis=1) >= self.chances[0]).astype(int)

    def outcomes(self, states, controls):
        count = len(states)
        rows = np.arange(count).repeat(2)
        return rollahead.Outcomes(rows, np.tile([0, 1], count), np.tile(self.chances, count))

    def step(self, states, controls, w):
        at = states, controls @ [2, 1], w
        return self.after[at], self.scale * self.costs[at], self.after[at] == END

    def violation(self, states):
        return self.unsafe[states]

    def totals(self, controls):
        """The violation and the unscaled cost of a policy from each state, over 2³⁰ stages."""
        matrix, total = np.zeros((STATES, END + 1)), np.zeros((STATES, 2))
        for state, control in enumerate(controls @ [2, 1]):
            after, costs = self.after[state, control], self.costs[state, control]
            np.add.at(matrix[state], after, self.discount * self.chances)
            total[state] = self.chances @ self.unsafe[after], self.chances @ costs
        matrix = matrix[:, :STATES]
        for _ in range(30):
            matrix, total = matrix @ matrix, total + matrix @ total
        return total


def no_worse(totals, others):
    (violation, cost), (their_violation, their_cost) = totals.T, others.T
    same = abs(violation - their_violation) < 1e-6
    return np.where(same, cost <= their_cost + 1e-6, violation < their_violation).all()


MAZES = st.tuples(st.integers(0, 10**6), st.booleans(), st.booleans(), st.sampled_from([1, 1, 0.9]))
EXACT = ["rollout", "rollout:simplified=true", "rollout:base=a+b", "multiagent-rollout"]
EXACT += ["multiagent-rollout:order=optimized"]


def policy(spec, model, **options):
    return make_agent(spec, model, **options)(np.arange(STATES))


@settings(max_examples=150)
@given(MAZES, st.sampled_from(EXACT), st.integers(1, 4))
def test_exact_rollout_is_never_worse_than_its_base_at_any_scale(maze, spec, lookahead):
    model, options = Maze(*maze), {"lookahead": lookahead, "expectation": "exact"}
    controls = policy(spec, model, **options)
    for base in "ab" if "a+b" in spec else "a":
        assert no_worse(model.totals(controls), model.totals(policy("base", model, policy=base)))
    for scale in SCALES:
        assert np.array_equal(policy(spec, Maze(*maze, scale), **options), controls)


@given(MAZES)
def test_no_policy_beats_the_optimal_one(maze):
    model = Maze(*maze)
    best = model.totals(policy("optimal", model))
    for lookahead in (1, 3):
        assert no_worse(best, model.totals(policy("rollout", model, lookahead=lookahead)))
    for seed in range(20):
        others = CONTROLS[np.random.default_rng(seed).integers(4, size=STATES)]
        assert no_worse(best, model.totals(others))


OTHERS = ["optimal", "optimal:method=policy-iteration", "optimal:method=value-iteration"]
OTHERS += ["rollout:simulations=8", "rollout:adaptive=true,simulations=32", "mcts:simulations=256"]
DETERMINISTIC = ["deepening", "incremental", "rollout:fortified=true,lookahead=2"]


@pytest.mark.parametrize("spec", OTHERS + DETERMINISTIC)
@settings(max_examples=25)
@given(MAZES)
def test_no_other_planner_depends_on_the_scale(spec, maze):
    maze = maze[0], maze[1] and spec not in DETERMINISTIC, *maze[2:]
    controls = policy(spec, Maze(*maze))
    for scale in SCALES:
        assert np.array_equal(policy(spec, Maze(*maze, scale)), controls)


@pytest.mark.parametrize("spec", ["deepening", "incremental", "mcts:simulations=2048"])
@given(st.integers(0, 10**6), st.booleans())
def test_a_tree_search_never_waits_for_ever_where_its_base_would_gain(spec, seed, constrained):
    model = Maze(seed, False, constrained)
    assert no_worse(model.totals(policy(spec, model)), model.totals(policy("base", model)))

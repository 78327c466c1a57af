"""Problems small enough for brute force, which the tests of exact DP and of search share."""

import itertools
from typing import ClassVar

import numpy as np
from gymnasium import spaces

from rollahead import ArrayModel, FiniteModel, Outcomes


class Scheduling:
    """Bertsekas's four operations: A must come before B, and C before D."""

    start, controls = "", "ABCD"
    costs: ClassVar = {"A": 5, "C": 3, "AB": 2, "AC": 3, "AD": 4, "BC": 3, "BD": 1}
    costs |= {"CA": 4, "CB": 4, "CD": 6, "DA": 3, "DB": 3}

    def legal(self, done):
        needs = {"A": "", "B": "A", "C": "", "D": "C"}
        return [each for each in self.controls if each not in done and needs[each] in done]

    def step(self, done, operation, w):
        return done + operation, self.costs[done[-1:] + operation], len(done) == 3


class Layers:
    """A random finite-horizon problem. A state is (stage, place), and w is the next place."""

    start, controls, stages, places = (0, 0), (0, 1, 2), 4, 4

    def __init__(self, seed, discount=1.0):
        rng, shape = np.random.default_rng(seed), (self.stages, self.places, len(self.controls))
        self.costs, self.after = rng.normal(size=shape), rng.integers(self.places, size=shape)
        self.habits = rng.integers(len(self.controls), size=shape[:2])
        self.chances = rng.dirichlet(np.full(self.places, 0.5), shape)
        self.discount = discount

    def step(self, state, control, w):
        place = self.after[*state, control] if w is None else w
        return (state[0] + 1, int(place)), self.costs[*state, control], state[0] == self.stages - 1

    def base_policy(self, state):
        return int(self.habits[state])

    def optimum(self, state=(0, 0)):
        """By recursion over every history."""
        return min(self.q_factor(state, control) for control in self.controls)

    def q_factor(self, state, control):
        total = 0
        for w, chance in self.outcomes(state, control) if self.is_random else [(None, 1)]:
            after, cost, done = self.step(state, control, w)
            total += chance * (cost + (0 if done else self.discount * self.optimum(after)))
        return total

    is_random = False


class RandomLayers(Layers):
    is_random, stages, places = True, 3, 3

    def outcomes(self, state, control):
        return list(enumerate(self.chances[*state, control]))


def random_arrays(seed, discount, count=5, width=2):
    """Sparse rows, with cycles, dead ends and free stages. The last state is terminal."""
    rng = np.random.default_rng(seed)
    transitions = np.zeros((count, width, count))
    for row in transitions.reshape(-1, count):
        np.add.at(row, rng.integers(count, size=2), [0.25, 0.75] if rng.random() < 0.6 else [1, 0])
    costs = rng.integers(-3 if discount < 1 else 0, 4, (count, width)).astype(float)
    transitions[-1], costs[-1] = 0, 0
    model = ArrayModel(transitions, costs, discount=discount, terminal_states=[count - 1])
    return model, discount * transitions, costs


def policy_costs(weights, costs, controls):
    """The sum of 2³⁰ stages, by doubling. Infinite where it has not settled."""
    states = np.arange(len(costs))
    matrix, total = weights[states, controls], costs[states, controls]
    for _ in range(30):
        matrix, total = matrix @ matrix, total + matrix @ total
    return np.where(total > 1e5, np.inf, total)


def brute_force(weights, costs):
    """The least cost of each state, over every stationary policy."""
    policies = itertools.product(range(costs.shape[1]), repeat=len(costs))
    return np.min([policy_costs(weights, costs, list(each)) for each in policies], axis=0)


class LostSales(FiniteModel):
    """Zipkin's inventory. A state is the stock and the orders on their way, and w is the demand."""

    noise_size = 1

    def __init__(self, lead_time, demand, discount, most=22, penalty=4):
        self.lead_time, self.discount, self.most, self.penalty = lead_time, discount, most, penalty
        self.demand, self.branching = demand / demand.sum(), len(demand)
        self.control_space = spaces.Discrete(most + 1)
        self.observation_space = spaces.Box(0, most, (lead_time,), np.int64)
        self.policies = {"base-stock": lambda states: (most - 4 - states.sum(axis=1)).clip(0)}

    def initial(self, rng, count):
        return np.zeros((count, self.lead_time), np.int64)

    def starts(self):
        return self.initial(None, 1), np.ones(1)

    def legal(self, states):
        return np.arange(self.most + 1) <= self.most - states.sum(axis=1, keepdims=True)

    def disturbance(self, states, orders, noise):
        return np.searchsorted(self.demand.cumsum()[:-1], noise[:, 0])

    def outcomes(self, states, orders):
        rows, w = np.divmod(np.arange(len(states) * self.branching), self.branching)
        return Outcomes(rows, w, self.demand[w])

    def step(self, states, orders, demands):
        left = states[:, 0] - demands
        after = np.column_stack([states[:, 1:], orders])
        after[:, 0] += left.clip(0)
        return after, np.maximum(left, -self.penalty * left), np.zeros(len(states), bool)

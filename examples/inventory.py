"""Inventory control, first as a plain class and then as a batch model of the same problem.

python examples/inventory.py
rollahead evaluate examples/inventory.py:Shop -e weeks=8 -a base -a rollout -a optimal --exact
"""

import numpy as np
from gymnasium import spaces

import rollahead

DEMAND = [0.1, 0.2, 0.3, 0.2, 0.1, 0.1]  # the probabilities of 0 to 5 units in a week
SHELF = 12


class Shop:
    """Each week a shop pays 4 for a delivery, 0.5 for each unit left and 3 for each sale lost."""

    start, controls = (0, 0), range(9)  # (week, stock), and the units to order

    def __init__(self, weeks=12):
        self.weeks = weeks

    def outcomes(self, state, order):
        return enumerate(DEMAND)

    def step(self, state, order, demand):
        week, stock = state
        left = min(stock + order, SHELF) - demand
        cost = 4 * (order > 0) + (0.5 * left if left > 0 else -3 * left)
        return (week + 1, max(left, 0)), cost, week + 1 == self.weeks

    def base_policy(self, state):
        return max(4 - state[1], 0)


class BatchShop(rollahead.Model):
    """The same, with a state in each row of an array."""

    control_space, noise_size = spaces.Discrete(9), 1

    def __init__(self, weeks=12):
        self.weeks = weeks
        self.observation_space = spaces.Box(0, max(weeks, SHELF), (2,), np.int64)
        self.policies = {"refill": lambda states: np.maximum(4 - states[:, 1], 0)}

    def initial(self, rng, count):
        return np.zeros((count, 2), np.int64)

    def disturbance(self, states, orders, noise):
        return np.searchsorted(np.cumsum(DEMAND[:-1]), noise[:, 0])

    def step(self, states, orders, demands):
        weeks, stocks = states.T
        left = np.minimum(stocks + orders, SHELF) - demands
        costs = 4 * (orders > 0) + np.where(left > 0, 0.5 * left, -3 * left)
        return np.column_stack([weeks + 1, np.maximum(left, 0)]), costs, weeks + 1 == self.weeks


def main():
    results = []
    for model in (rollahead.lift(Shop()), BatchShop()):
        rollahead.check_model(model)
        env = rollahead.ModelEnv(model)
        agent = rollahead.make_agent("rollout:expectation=sample,simulations=64", env)
        results.append(rollahead.evaluate(env, agent, episodes=2))
    plain, batched = results
    print(f"Costs as a plain class {plain.costs}, and as a batch model {batched.costs}")
    print(f"The batch model decides {plain.ms_per_decision / batched.ms_per_decision:.0f}x as fast")
    return plain, batched


if __name__ == "__main__":
    main()

"""Inventory with lost sales and a lead time: a problem that never ends, so costs are per period.

python examples/lost_sales.py
rollahead evaluate examples/lost_sales.py:LostSales -e penalty=9 -a base -a optimal --exact
"""

import numpy as np
from scipy.stats import poisson

import rollahead


class LostSales:
    """An order takes `lead` periods. Each unit left costs 1, and each sale lost costs `penalty`.

    The state is the stock, and then the `lead - 1` orders on their way, oldest first.
    """

    average_cost = True

    def __init__(self, lead=2, penalty=4, mean=5.0, level=None):
        self.penalty = penalty
        self.start = (0,) * lead
        # Morton: an optimal policy never takes the stock and the orders together above this.
        self.most = int(poisson.ppf(penalty / (penalty + 1), (lead + 1) * mean))
        self.level = self.most if level is None else min(level, self.most)
        self.controls = range(self.most + 1)
        units = np.arange(self.most + 1)
        self.chance = poisson.pmf(units, mean)
        self.tail_chance = poisson.sf(units - 1, mean)  # P(demand >= units)
        self.tail_mean = mean * poisson.sf(units - 2, mean) / self.tail_chance

    def legal(self, state):
        return range(self.most - sum(state) + 1)

    def outcomes(self, state, order):
        """All demands that empty the shelf lead to one state, so their mean stands for them."""
        stock = state[0]
        demands = [(float(demand), self.chance[demand]) for demand in range(stock)]
        demands.append((self.tail_mean[stock], self.tail_chance[stock]))
        return demands

    def step(self, state, order, demand):
        stock = state[0]
        left = int(max(stock - demand, 0))
        cost = left + self.penalty * max(demand - stock, 0)
        orders = (*state[1:], order)
        return (left + orders[0], *orders[1:]), cost, False

    def base_policy(self, state):
        """Base stock: order up to `level`."""
        return max(self.level - sum(state), 0)


def main():
    env = rollahead.ModelEnv(rollahead.lift(LostSales(lead=2, penalty=4, level=16)))
    costs = {}
    for name in ("base", "rollout", "optimal"):
        agent = rollahead.make_agent(name, env)
        costs[name] = rollahead.evaluate(env, agent, exact=True).mean_cost
        print(f"{name:8} {costs[name]:.4f} per period")
    return costs


if __name__ == "__main__":
    main()

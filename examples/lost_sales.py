"""Inventory with lost sales and a lead time: a problem that never ends, so costs are per period.

python examples/lost_sales.py
rollahead evaluate examples/lost_sales.py:LostSales -e penalty=9 -a base -a optimal --exact
"""

from scipy.stats import poisson

import rollahead


class LostSales:
    """An order takes `lead` periods. Each unit left costs 1, and each sale lost costs `penalty`.

    The state is the stock, and then the `lead - 1` orders on their way, oldest first.
    """

    average_cost = True
    compiled = True

    def __init__(self, lead=2, penalty=4, mean=5.0, level=None):
        self.penalty = penalty
        self.start = (0,) * lead
        # Morton: an optimal policy never takes the stock and the orders together above this.
        self.most = int(poisson.ppf(penalty / (penalty + 1), (lead + 1) * mean))
        self.level = self.most if level is None else min(level, self.most)
        self.controls = range(self.most + 1)
        self.chances = poisson.pmf(range(int(poisson.isf(1e-12, mean)) + 1), mean)

    def legal(self, state):
        return range(self.most - sum(state) + 1)

    def outcomes(self, state, order):
        return enumerate(self.chances)

    def step(self, state, order, demand):
        left = max(state[0] - demand, 0)
        cost = left + self.penalty * max(demand - state[0], 0)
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

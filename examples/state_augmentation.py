"""State augmentation: a delayed control and a forecast become part of the state.

A shop's order arrives a day late, and each morning a forecast tells whether the next day will be
busy. The stock alone is then no state, but (stock, order on its way, today's forecast, tomorrow's
forecast) is one, and DP applies as usual.
"""

import rollahead

DEMAND = {"quiet": {0: 0.5, 1: 0.4, 2: 0.1}, "busy": {2: 0.2, 3: 0.4, 4: 0.4}}
FORECASTS = {"quiet": 0.6, "busy": 0.4}
SHELF, HOLDING, LOST_SALE = 6, 1, 5


class Shop:
    """w is today's demand, and the forecast that comes in next morning."""

    start, controls, discount = (0, 0, "quiet", "quiet"), range(5), 0.95

    def outcomes(self, state, order):
        demands = DEMAND[state[2]].items()
        return [((demand, news), p * q) for demand, p in demands for news, q in FORECASTS.items()]

    def step(self, state, order, w):
        (stock, arriving, _, tomorrow), (demand, news) = state, w
        left = min(stock + arriving, SHELF) - demand
        cost = HOLDING * max(left, 0) + LOST_SALE * max(-left, 0)
        return (max(left, 0), order, tomorrow, news), cost, False


def order_up_to(level, sees_the_delay):
    def policy(state):
        return min(4, max(0, level - state[0] - sees_the_delay * state[1]))

    return policy


table = rollahead.tabulate(rollahead.lift(Shop()))
costs = {
    name: min(
        rollahead.evaluate_policy(table, order_up_to(level, sees)).cost_to_go([Shop.start])[0]
        for level in range(10)
    )
    for name, sees in (("best level for the stock", False), ("with the order on its way", True))
}
solution = rollahead.policy_iteration(table)
costs["optimal, with the forecasts too"] = solution.cost_to_go([Shop.start])[0]

print(table)
for name, cost in costs.items():
    print(f"{name}: {cost:.2f}")
for tomorrow in FORECASTS:
    (order,) = solution.policy([(0, 1, "quiet", tomorrow)])
    print(f"With an empty shelf and 1 on its way, before a {tomorrow} day: order {order}")

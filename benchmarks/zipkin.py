"""Lost sales: our optima and base-stock costs beside Zipkin's (2008), and repeated rollout.

python benchmarks/zipkin.py [LEAD ...]

Each problem is tabulated once. Rollout then runs on the table's arrays, where a state is a number.
"""

import runpy
import sys
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy import sparse

import rollahead

LostSales = runpy.run_path(str(Path(__file__).parents[1] / "examples/lost_sales.py"))["LostSales"]

# By penalty, for lead times 1 to 4.
OPTIMAL = {
    4: (4.04, 4.40, 4.60, 4.73),
    9: (5.44, 6.09, 6.53, 6.84),
    19: (6.68, 7.66, 8.36, 8.89),
    39: (7.84, 9.11, 10.04, 10.79),
}
BASE_STOCK = {
    4: (4.16, 4.64, 4.98, 5.20),
    9: (5.55, 6.32, 6.86, 7.27),
    19: (6.73, 7.84, 8.60, 9.23),
    39: (7.86, 9.19, 10.22, 11.06),
}
GAP = 0.002
MOST_ROUNDS = 10


class Costs(NamedTuple):
    states: int
    optimal: float
    level: int
    base_stock: float
    rollouts: list[float]
    """Rollout over the best base-stock policy, rollout over that, and so on."""


def as_arrays(table) -> rollahead.ArrayModel:
    shape = len(table), len(table.controls)
    costs = np.full(shape, np.inf)
    costs[table.owners, table.choices] = table.costs
    bounds, targets, weights = table.transitions
    rows = np.repeat(np.ravel_multi_index((table.owners, table.choices), shape), np.diff(bounds))
    transitions = sparse.csr_array((weights, (rows, targets)), (costs.size, len(table)))
    return rollahead.ArrayModel(transitions, costs, start=0, average_cost=True)


def measure(lead: int, penalty: int) -> Costs:
    problem = LostSales(lead, penalty)
    table = rollahead.tabulate(rollahead.lift(problem))
    optimal = rollahead.relative_value_iteration(table).gain
    model = as_arrays(table)
    env = rollahead.ModelEnv(model)
    positions = np.array([sum(state) for state in table.model.observe(table.states)])

    def base_stock(level):
        return rollahead.BaseAgent(model, lambda states: np.maximum(level - positions[states], 0))

    def gain(agent):
        return rollahead.evaluate(env, agent, exact=True).mean_cost

    level = problem.most
    least = gain(base_stock(level))
    while (lower := gain(base_stock(level - 1))) < least:  # the cost is convex in the level
        level -= 1
        least = lower
    agent = base_stock(level)
    rollouts = []
    for _ in range(MOST_ROUNDS):
        agent = rollahead.Rollout(model, agent, expectation="exact")
        rollouts.append(gain(agent))
        if rollouts[-1] <= optimal * (1 + GAP):
            break
    return Costs(len(table), optimal, level, least, rollouts)


if __name__ == "__main__":
    print("penalty lead  states  optimal  Zipkin  level  base stock  Zipkin     gap  rollouts")
    for lead in map(int, sys.argv[1:] or "1234"):
        for penalty in OPTIMAL:
            ours = measure(lead, penalty)
            gap = ours.rollouts[-1] / ours.optimal - 1
            print(
                f"{penalty:7} {lead:4} {ours.states:7,} {ours.optimal:8.4f} "
                f"{OPTIMAL[penalty][lead - 1]:7.2f} {ours.level:6} {ours.base_stock:11.4f} "
                f"{BASE_STOCK[penalty][lead - 1]:7.2f} {gap:z7.3%} ",
                ", ".join(f"{each:.4f}" for each in ours.rollouts),
                flush=True,
            )

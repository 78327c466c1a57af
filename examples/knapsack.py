"""A knapsack by rollout: component i of a solution says whether item i is packed."""

import rollahead

WEIGHTS = 23, 31, 29, 44, 53, 38, 63, 85, 89, 82
VALUES = 50, 57, 49, 68, 60, 20, 67, 124, 87, 126
CAPACITY = 165


def total(amounts, packed):
    return sum(amount * taken for amount, taken in zip(amounts, packed, strict=True))


def greedy(decided):
    """Of the items not yet decided, pack those that fit, by value for their weight."""
    packed = [*decided, *[0] * (len(WEIGHTS) - len(decided))]
    for item in sorted(range(len(decided), len(WEIGHTS)), key=lambda i: WEIGHTS[i] / VALUES[i]):
        packed[item] = int(total(WEIGHTS, packed) + WEIGHTS[item] <= CAPACITY)
    return packed


best = rollahead.minimize(
    choices=[(0, 1)] * len(WEIGHTS),
    heuristic=greedy,
    cost=lambda packed: -total(VALUES, packed),
    feasible=lambda packed: total(WEIGHTS, packed) <= CAPACITY,
)
print(f"greedy:  {best.heuristic_solution}, worth {-best.heuristic_cost:g}")
print(f"rollout: {best.solution}, worth {-best.cost:g}")

"""Problem approximation: look one stage ahead, and then trust the solution of a simpler problem.

In parking, the driver's belief about every spot makes the states many. If spots had no memory,
only the spot in view would matter, and that problem has a few hundred states.
"""

import gymnasium as gym
import numpy as np

import rollahead

env = gym.make("rollahead/Parking-v0")
free = env.unwrapped.model.stationary
memoryless = rollahead.Parking(p_free=free, p_take=1 - free)


def forget(states):
    """A state is the spot, the actions left, and each spot's chance of being free."""
    in_view = np.arange(memoryless.spots) == states[:, :1]
    return np.hstack([states[:, :2], np.where(in_view, states[:, 2:], free)])


value = rollahead.ProblemApproximation(memoryless, project=forget)
agents = {
    "base policy": rollahead.make_agent("base", env),
    "lookahead 1": rollahead.make_agent("rollout", env, horizon=0, terminal=value),
    "lookahead 4": rollahead.make_agent("rollout", env, lookahead=4, horizon=0, terminal=value),
}
costs = {name: rollahead.evaluate(env, each, exact=True).mean_cost for name, each in agents.items()}
print(f"The simpler problem has {len(value.optimal.solution().table)} states.")
for name, cost in costs.items():
    print(f"{name}: {cost:.2f}")

"""Aggregation: give all states of a group one cost-to-go, and solve for those few numbers exactly.

A group of parking states shares the car's spot, the actions left, whether that spot is free, and
the cheapest spot that is probably free. Random drives supply the states that represent each group.
"""

import gymnasium as gym
import numpy as np

import rollahead

env = gym.make("rollahead/Parking-v0")
model = env.unwrapped.model


def group(states):
    """A state is the spot, the actions left, and each spot's chance of being free."""
    spots, beliefs = states[:, 0].astype(int), states[:, 2:]
    cheapest = np.where(beliefs > 0.5, model.costs, np.inf).min(axis=1)
    return np.column_stack([states[:, :2], beliefs[np.arange(len(states)), spots], cheapest])


def random_drives(count, rng):
    states, seen = model.initial(rng, count), []
    while len(states):
        seen.append(states)
        controls = rng.choice(3, len(states), p=[0.25, 0.6, 0.15])  # back, forward, park
        w = model.disturbance(states, controls, rng.random((len(states), model.noise_size)))
        states, _, done = model.step(states, controls, w)
        states = states[~done]
    return np.concatenate(seen)


value = rollahead.Aggregation(model, group, random_drives(2000, np.random.default_rng(0)))
agents = {
    "base policy": rollahead.make_agent("base", env),
    "lookahead 1": rollahead.make_agent("rollout", env, horizon=0, terminal=value),
}
costs = {name: rollahead.evaluate(env, each, exact=True).mean_cost for name, each in agents.items()}
print(f"The aggregate problem has {len(value.groups)} groups.")
for name, cost in costs.items():
    print(f"{name}: {cost:.2f}")

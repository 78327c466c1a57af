"""Tune CruiseControl's PID on a grid, on other episodes than any that `evaluate` plays."""

import itertools

import numpy as np

from rollahead import CruiseControl

EPISODES = 10_000


def mean_cost(model, kp, ki, kd):
    """The `pid` agent's law, on a whole batch of episodes at once."""
    rng = np.random.default_rng(12345)
    states, total = model.initial(rng, EPISODES), 0.0
    typical = model.typical(model.observe(states)[0])
    last, target = model.observe(states)[:, :2].T
    integral = (1 - typical.a) * target / typical.b
    for _ in range(model.max_stages):
        speed, target = model.observe(states)[:, :2].T
        controls = (kp + ki) * (target - speed) + integral - kd * (speed - last)
        integral, last = integral + ki * (target - speed) * (abs(controls) <= 1), speed
        w = model.disturbance(states, controls, rng.random((EPISODES, model.noise_size)))
        states, costs, _ = model.step(states, controls[:, None], w)
        total += costs.mean()
    return total


if __name__ == "__main__":
    grid = itertools.product((0.16, 0.18, 0.2), (0.03, 0.04, 0.05), (-0.03, -0.015, 0, 0.015))
    costs = {gains: mean_cost(CruiseControl(), *gains) for gains in grid}
    for gains in sorted(costs, key=costs.get)[:8]:
        print("kp={}, ki={}, kd={}:".format(*gains), f"{costs[gains]:.2f}")

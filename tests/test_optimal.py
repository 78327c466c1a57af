"""The optimal agent against values from programs written apart from this project."""

import gymnasium as gym
import numpy as np
import pytest
from helpers import SMALL_GRID, exact_cost, make

import rollahead
from rollahead import ArrayModel, finite_horizon_dp, tabulate


def toy_text(name):
    """One of Gymnasium's tabular problems, with state n as its end."""
    env = gym.make(name).unwrapped
    n, m = env.observation_space.n, env.action_space.n
    transitions, costs = np.zeros((n + 1, m, n + 1)), np.zeros((n + 1, m))
    for x, u in np.ndindex(n, m):
        for probability, y, reward, done in env.P[x][u]:
            transitions[x, u, n if done else y] += probability
            costs[x, u] -= probability * reward
    start = np.append(env.initial_state_distrib, 0)
    return ArrayModel(transitions, costs, terminal_states=[n], start=start)


@pytest.mark.parametrize(
    ("name", "options", "cost"),
    [
        ("Parking", {}, 11.1304808),
        ("SpidersAndFlies", SMALL_GRID, 2.5504161),
    ],
)
def test_optimal_costs(name, options, cost):
    assert exact_cost(make(name, **options), "optimal") == pytest.approx(cost, abs=1e-6)


@pytest.mark.parametrize(
    ("name", "limit", "best"), [("FrozenLake-v1", 100, 0.7442), ("FrozenLake8x8-v1", 200, 0.9132)]
)
def test_best_success_rate_within_a_time_limit(name, limit, best):
    stages = finite_horizon_dp(tabulate(toy_text(name)), limit)
    assert -stages[0].values[0] == pytest.approx(best, abs=5e-5)


@pytest.mark.parametrize(
    "method", ["auto", "value-iteration", "policy-iteration", "optimistic-policy-iteration"]
)
def test_taxi_without_a_discount_although_most_policies_never_end(method):
    env = rollahead.ModelEnv(toy_text("Taxi-v4"))
    assert -exact_cost(env, "optimal", method=method) == pytest.approx(7.93, abs=1e-6)

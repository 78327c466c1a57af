import gymnasium as gym
import pytest

import rollahead


@pytest.mark.parametrize(
    ("agent", "cost"),
    [
        ("base:policy=first-free", 14.3982954),
        ("rollout:base=first-free", 12.7726154),
        ("rollout:base=first-free,lookahead=4", 11.5448134),
    ],
)
def test_exact_costs(agent, cost):
    env = gym.make("rollahead/Parking-v0")
    result = rollahead.evaluate(env, rollahead.make_agent(agent, env), exact=True)
    assert result.mean_cost == pytest.approx(cost, abs=1e-6)

import gymnasium as gym
import numpy as np
import pytest

import rollahead
from rollahead import make_agent


class Pendulum(rollahead.Model):
    """Too weak to lift itself directly, so it has to swing."""

    control_space = gym.spaces.Box(-1, 1, (1,))
    observation_space = gym.spaces.Box(-1e3, 1e3, (2,), np.float64)

    def initial(self, rng, count):
        return np.tile([np.pi, 0.0], (count, 1))

    def step(self, states, controls, w):
        speed = states[:, 1] + 0.1 * (5 * np.sin(states[:, 0]) + 2 * controls[:, 0])
        angle = states[:, 0] + 0.1 * speed
        costs = 1 - np.cos(angle) + 0.01 * speed**2
        return np.column_stack([angle, speed]), costs, np.zeros(len(states), bool)


@pytest.mark.parametrize("name", ["cem", "mppi"])
def test_it_swings_up_a_pendulum(name):
    env = rollahead.ModelEnv(Pendulum())
    agent, (observation, _) = make_agent(name, env, lookahead=30), env.reset(seed=0)
    for _ in range(120):
        observation, *_ = env.step(agent.act(observation))
    assert np.cos(observation[0]) > 0.99


@pytest.mark.parametrize("spec", ["cem", "mppi", "cem:simulations=64"])
def test_it_nears_the_linear_quadratic_optimum(spec):
    env = gym.make("rollahead/LinearQuadratic-v0")
    ours = rollahead.evaluate(env, make_agent(spec, env), 10)
    assert ours.mean_cost < 1.05 * rollahead.evaluate(env, make_agent("optimal", env), 10).mean_cost


@pytest.mark.parametrize("name", ["cem", "mppi"])
def test_it_keeps_the_state_bounds(name):
    env = gym.make(
        "rollahead/LinearQuadratic-v0", problem="double-integrator", x0=[9, 0], horizon=40
    )
    ours, mpc = (rollahead.evaluate(env, make_agent(s, env), 1) for s in (name, "mpc"))
    assert not ours.notes
    assert ours.mean_cost < 1.05 * mpc.mean_cost


def test_discrete_controls_are_refused():
    with pytest.raises(ValueError, match="continuous"):
        make_agent("cem", gym.make("rollahead/Parking-v0"))

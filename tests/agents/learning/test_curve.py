"""The learning curve does not favour the episodes that end first."""

import gymnasium as gym
import numpy as np
import pytest

import rollahead
from rollahead.agents.learning.scorecard import Scorecard


class ShortOrLong(gym.Env):
    """Each step costs 1. An episode has 2 steps or 60, whatever is done, so the mean is 31."""

    observation_space = gym.spaces.Discrete(1)
    action_space = gym.spaces.Discrete(2)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.left = self.np_random.choice([2, 60])
        return 0, {}

    def step(self, action):
        self.left -= 1
        return 0, -1.0, bool(self.left == 0), False, {}


@pytest.mark.parametrize(
    ("algo", "settings"), [("a2c", {"n_steps": 8}), ("ars", {"n_delta": 1, "n_top": 1})]
)
def test_the_curve_starts_at_the_true_mean(algo, settings):
    agent = rollahead.PolicyGradientAgent(ShortOrLong(), algo, n_envs=200, **settings)
    steps, _, costs = agent.learn(16_000).run.points.T
    assert steps[0] == agent.run.curve[0, 0]
    assert costs[0] == pytest.approx(31, abs=3 * 29 / np.sqrt(200))


def test_a_point_waits_for_its_longest_episode():
    scorecard = Scorecard(2)
    curves = []
    for ended in ([True, False], [True, False], [False, True], [True, True]):
        scorecard.add(np.array([-1.0, -10.0]), np.array(ended))
        curves.append(scorecard.close_point())
    assert np.isnan(curves[1]).all()
    np.testing.assert_equal(curves[2], [(1 + 30) / 2, 1, np.nan])
    np.testing.assert_equal(curves[3], [(1 + 30) / 2, 1, 2, 10])


def test_episodes_that_a_reset_cuts_off_hold_nothing_up():
    scorecard = Scorecard(2)
    for ended in ([True, False], [True, False], [False, True]):
        scorecard.add(-np.ones(2), np.array(ended))
    scorecard.restart()
    assert scorecard.close_point().tolist() == [(1 + 3) / 2]

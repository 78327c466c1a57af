import numpy as np
import pytest
from helpers import SMALL_GRID, make

import rollahead
from rollahead.registration import ENVIRONMENTS

pytest.importorskip("sb3_contrib")

from sb3_contrib import MaskablePPO
from stable_baselines3.common.env_checker import check_env
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.evaluation import evaluate_policy


@pytest.mark.parametrize("name", ENVIRONMENTS)
def test_the_checker_has_no_complaint(name, recwarn):
    check_env(make(name))
    assert not recwarn.list


@pytest.mark.parametrize(
    ("name", "options"), [("Parking", {"one_way": True}), ("SpidersAndFlies", SMALL_GRID)]
)
def test_maskable_ppo_takes_only_legal_actions(name, options):
    envs = make_vec_env(lambda: make(name, **options), 2, seed=0)
    learner = MaskablePPO("MlpPolicy", envs, n_steps=32, n_epochs=1, seed=0, device="cpu").learn(64)
    actions = learner.rollout_buffer.actions.astype(int)
    masks = learner.rollout_buffer.action_masks.reshape(*actions.shape, -1)
    assert not masks.all()
    assert np.take_along_axis(masks, actions[..., None], axis=-1).all()


def test_evaluate_policy_plays_the_opener_in_every_episode():
    def game():
        return make("Wordle", answers=["cat", "cow"], guesses=["zzz"])

    agent = rollahead.make_agent("rollout:opener=zzz", game())
    rewards, _ = evaluate_policy(
        agent, make_vec_env(game, 3, seed=0), 30, return_episode_rewards=True
    )
    assert set(rewards) == {-2, -3}


def test_predict_takes_one_observation_or_a_batch():
    env = make("SpidersAndFlies", **SMALL_GRID)
    agent = rollahead.make_agent("multiagent-rollout:expectation=exact", env)
    observations = np.stack([env.reset(seed=seed)[0] for seed in range(5)])
    actions, state = agent.predict(observations)
    assert state is None
    assert np.array_equal(actions, [agent.predict(each)[0] for each in observations])

"""Training on environments as users have them: wrapped, changed, or with images."""

import gymnasium as gym
import numpy as np
import pytest
from gymnasium import spaces, wrappers
from gymnasium.utils import EzPickle
from helpers import make

import rollahead
from rollahead.learners import make_learner

pytest.importorskip("sb3_contrib")

from sb3_contrib import ARS, RecurrentPPO
from stable_baselines3 import PPO
from stable_baselines3.common.monitor import Monitor

TINY = {"n_envs": 2, "n_steps": 16, "net_arch": [8]}


class Pictures(gym.Env):
    action_space = spaces.Box(-9, 9, (2,))

    def __init__(self, shape):
        self.observation_space = spaces.Box(0, 255, shape, np.uint8)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        return self.np_random.integers(256, size=self.observation_space.shape, dtype=np.uint8), {}

    def step(self, action):
        return self.reset()[0], float(action[0]), True, False, {}


class Toll(gym.Env, EzPickle):
    observation_space = spaces.Discrete(1)
    action_space = spaces.Discrete(2)

    def __init__(self):
        EzPickle.__init__(self)
        self.price = 1.0

    def reset(self, *, seed=None, options=None):
        return 0, {}

    def step(self, action):
        return 0, -self.price, True, False, {}


def pendulum():
    return gym.make("Pendulum-v1", max_episode_steps=8)


def assert_the_export_agrees(library, agent, env, folder):
    exported = library.load(folder / "stable_baselines3.zip", device="cpu")
    for seed in range(10):
        observation = env.reset(seed=seed)[0]
        agent.reset()
        action = exported.predict(observation, deterministic=True)[0]
        assert action == pytest.approx(agent.act(observation), rel=1e-3, abs=1e-5)


@pytest.mark.parametrize(
    ("library", "algo", "shape"),
    [
        (PPO, "ppo", (5, 4, 3)),
        (PPO, "ppo", (3, 4, 5)),
        (RecurrentPPO, "recurrent-ppo", (4, 4, 1)),
        (ARS, "ars", (4, 2, 3)),
    ],
)
def test_the_export_reads_images_as_the_agent_does(library, algo, shape, tmp_path):
    env = Pictures(shape)
    agent = rollahead.PolicyGradientAgent(env, algo, **({"n_envs": 2} if algo == "ars" else TINY))
    assert_the_export_agrees(library, agent.learn(32, out=tmp_path), env, tmp_path)


def test_training_under_clip_action_starts_within_the_hidden_bounds(tmp_path):
    env = wrappers.ClipAction(wrappers.RescaleAction(pendulum(), np.float32(100), np.float32(200)))
    agent = rollahead.PolicyGradientAgent(env, **TINY).learn(32, out=tmp_path)
    assert agent.act(env.reset(seed=0)[0]) == pytest.approx(150, abs=10)
    assert_the_export_agrees(PPO, agent, env, tmp_path)


@pytest.mark.parametrize("maker", [pendulum, lambda: make("CruiseControl", horizon=8)])
def test_a_monitors_file_gets_the_episodes_of_training_and_no_others(maker, tmp_path):
    env = Monitor(maker(), str(tmp_path))
    run = rollahead.PolicyGradientAgent(env, **TINY).learn(32).run
    env.close()
    rows = np.loadtxt(tmp_path / "monitor.csv", delimiter=",", skiprows=2)
    assert rows[:, 1].tolist() == [8] * 4
    assert -rows[:2, 0].mean() == pytest.approx(run.curve[0, 2])


def test_training_sees_a_change_that_ezpickle_would_lose():
    env = Toll()
    env.price = 7.0
    assert rollahead.PolicyGradientAgent(env, **TINY).learn(32).run.curve[0, 2] == 7


def test_a_run_is_not_resumed_on_an_environment_that_has_changed(tmp_path):
    env = Toll()
    rollahead.PolicyGradientAgent(env, **TINY).learn(32, out=tmp_path)
    assert make_learner("ppo", Toll(), resume=tmp_path).run.steps == 32
    env.price = 7.0
    with pytest.raises(rollahead.InputError, match="no longer plays as it did"):
        make_learner("ppo", env, resume=tmp_path)


def test_the_copies_of_mujoco_have_its_present_physics():
    pytest.importorskip("mujoco")
    env = gym.make("InvertedPendulum-v5")
    env.unwrapped.model.opt.gravity[2] = -1
    env.unwrapped.model.actuator_gear[0, 0] *= 3
    envs = rollahead.BatchVecEnv(env, 2)
    envs.seed(0)
    envs.reset()
    env.reset(seed=1)
    push = np.float32([0.1])
    np.testing.assert_array_equal(envs.step(np.array([push, push]))[0][1], env.step(push)[0])


def test_a_folder_plays_only_under_the_wrappers_of_its_training(tmp_path):
    def rescaled(low=-1):
        return wrappers.RescaleAction(pendulum(), np.float32(low), np.float32(1))

    agent = rollahead.PolicyGradientAgent(rescaled(), **TINY).learn(32, out=tmp_path / "rescaled")
    observation = pendulum().reset(seed=0)[0]
    again = rollahead.make_agent("trained", rescaled(), path=tmp_path / "rescaled")
    assert again.act(observation) == agent.act(observation)
    for other in (pendulum(), rescaled(low=0)):
        with pytest.raises(rollahead.InputError, match=r"trained under RescaleAction\(-1, 1\)"):
            rollahead.make_agent("rollout", other, base=tmp_path / "rescaled")
    rollahead.PolicyGradientAgent(pendulum(), **TINY).learn(32, out=tmp_path / "bare")
    with pytest.raises(rollahead.InputError, match="trained without RescaleAction"):
        rollahead.PolicyGradientAgent.load(tmp_path / "bare", rescaled())


def test_an_agent_that_was_trained_on_our_wrapped_problem_is_loaded_on_it(tmp_path):
    env = wrappers.RescaleAction(make("CruiseControl", horizon=8), np.float32(0), np.float32(1))
    agent = rollahead.PolicyGradientAgent(env, **TINY).learn(32, out=tmp_path)
    loaded = rollahead.PolicyGradientAgent.load(tmp_path, env)
    costs = [rollahead.evaluate(env, each, 2).mean_cost for each in (agent, loaded)]
    assert costs[0] == costs[1]
    with pytest.raises(rollahead.InputError, match="trained under RescaleAction"):
        rollahead.make_agent("trained", env.unwrapped, path=tmp_path)


def test_a_wrapper_that_only_shapes_rewards_need_not_be_there_later(tmp_path):
    class Shaped(gym.Wrapper):
        def step(self, action):
            observation, reward, *rest = self.env.step(action)
            return observation, reward + 1, *rest

    agent = rollahead.PolicyGradientAgent(Shaped(pendulum()), **TINY).learn(32, out=tmp_path)
    observation = pendulum().reset(seed=0)[0]
    again = rollahead.make_agent("trained", pendulum(), path=tmp_path)
    assert again.act(observation) == agent.act(observation)


def test_statistics_that_would_be_lost_are_refused():
    with pytest.raises(rollahead.InputError, match="update_running_mean"):
        rollahead.PolicyGradientAgent(wrappers.NormalizeObservation(pendulum())).learn(1)

"""As a base policy, a model of Stable-Baselines3 scores what its `evaluate_policy` gives it."""

import pickle

import gymnasium as gym
import numpy as np
import pytest
from gymnasium import wrappers
from helpers import SMALL_GRID, make

import rollahead
from rollahead.core.evaluation.copies import packed

pytest.importorskip("sb3_contrib")

import torch
from sb3_contrib import ARS, TQC, MaskablePPO, RecurrentPPO
from sb3_contrib.common.maskable import evaluation as masked_evaluation
from sb3_contrib.common.wrappers import ActionMasker
from stable_baselines3 import A2C, DQN, PPO, SAC
from stable_baselines3.common import evaluation
from stable_baselines3.common.monitor import Monitor
from stable_baselines3.common.vec_env import DummyVecEnv, SubprocVecEnv, VecFrameStack, VecNormalize

SEEDS = range(3)


def pendulum():
    return gym.make("Pendulum-v1", max_episode_steps=20)


def cart_pole():
    return gym.make("CartPole-v1", max_episode_steps=60)


def rescaled(env):
    return wrappers.RescaleAction(env, np.float32(0), np.float32(1))


def mirrored(env):
    return wrappers.TransformObservation(env, np.negative, env.observation_space)


def masker(env):
    return ActionMasker(env, lambda env: env.unwrapped.action_masks())


class Shaped(gym.Wrapper):
    def step(self, action):
        observation, reward, *rest = self.env.step(action)
        return observation, reward + 1, *rest


class Reversed(gym.Wrapper):
    def step(self, action):
        return self.env.step(-action)


class Peeking(gym.ObservationWrapper):
    def observation(self, observation):
        return observation + np.float32(self.unwrapped.state[0])


def trained(algorithm, env, normalise=False):
    """A few steps of training, and then large random weights, so that the actions vary."""
    venv = DummyVecEnv([lambda: env])
    venv = VecNormalize(venv) if normalise else venv
    settings = {"n_steps": 64, "n_epochs": 1} if algorithm in (PPO, MaskablePPO) else {}
    settings |= {"buffer_size": 100} if algorithm in (DQN, SAC, TQC) else {}
    model = algorithm("MlpPolicy", venv, policy_kwargs={"net_arch": [8]}, seed=0, **settings)
    model.learn(0 if algorithm is ARS else 64)
    for weights in model.policy.parameters():
        torch.nn.init.normal_(weights, std=0.5)
    if normalise:
        venv.training = False
    return model


def their_returns(model, venv=None):
    venv = venv or model.get_env()
    module = masked_evaluation if isinstance(model, MaskablePPO) else evaluation
    returns = []
    for seed in SEEDS:
        venv.seed(seed)
        returns.append(module.evaluate_policy(model, venv, 1)[0])
    return returns


def our_returns(model, env):
    agent = rollahead.make_agent("base", env, policy=model)
    returns = []
    for seed in SEEDS:
        observation = env.reset(seed=seed)[0]
        agent.reset()
        returns.append(0)
        ended = False
        while not ended:
            observation, reward, terminated, truncated, _ = env.step(agent.act(observation))
            returns[-1] += reward
            ended = terminated or truncated
    return returns


def spiders():
    return make("SpidersAndFlies", **SMALL_GRID, max_episode_steps=30)


def salesman():
    return make("TravelingSalesman", cities=8)


@pytest.mark.parametrize(
    ("algorithm", "maker", "wrap", "normalise"),
    [
        (MaskablePPO, salesman, None, False),
        (MaskablePPO, spiders, masker, True),
        (PPO, cart_pole, None, True),
        (PPO, pendulum, rescaled, False),
        (PPO, pendulum, lambda env: mirrored(rescaled(Shaped(env))), True),
        (A2C, lambda: make("CruiseControl", horizon=20), rescaled, True),
        (DQN, pendulum, lambda env: wrappers.DiscretizeAction(env, 5), False),
        (SAC, pendulum, wrappers.NormalizeReward, True),
        (TQC, pendulum, mirrored, False),
        (ARS, pendulum, mirrored, False),
    ],
)
def test_it_scores_what_evaluate_policy_gives_it(algorithm, maker, wrap, normalise):
    env = Monitor(maker())
    model = trained(algorithm, wrap(env) if wrap else env, normalise)
    assert our_returns(model, maker()) == pytest.approx(their_returns(model), rel=1e-4)


@pytest.mark.parametrize("wrap", [lambda env: env, lambda env: wrappers.ClipReward(env, 0, 1)])
def test_a_pole_may_lean_beyond_the_declared_space(wrap):
    def wide():
        env = cart_pole()
        env.unwrapped.theta_threshold_radians = 1.0
        return wrap(env)

    model = trained(PPO, Monitor(wide()))
    model.policy.action_net.bias.data[1] = 100  # it always pushes right, so the pole falls
    assert our_returns(model, wide()) == their_returns(model)


def test_normalize_observation_is_frozen_and_the_users_wrapper_is_not():
    env = wrappers.NormalizeObservation(Monitor(pendulum()))
    model = trained(PPO, env)
    ours = our_returns(model, pendulum())
    assert env.update_running_mean
    env.update_running_mean = False
    assert ours == pytest.approx(their_returns(model), rel=1e-4)


def test_a_wrapper_that_the_problem_has_too_is_not_applied_twice():
    model = trained(PPO, rescaled(mirrored(Monitor(pendulum()))))
    theirs = pytest.approx(their_returns(model), rel=1e-4)
    assert our_returns(model, mirrored(pendulum())) == theirs
    assert our_returns(model, rescaled(mirrored(pendulum()))) == theirs


@pytest.mark.parametrize(
    ("algorithm", "wrap", "normalise", "cause"),
    [
        (PPO, None, True, "VecNormalize"),
        (SAC, None, True, "VecNormalize"),
        (PPO, rescaled, False, "RescaleAction"),
    ],
)
def test_a_loaded_model_needs_its_wrappers_back(algorithm, wrap, normalise, cause, tmp_path):
    env = Monitor(pendulum())
    model = trained(algorithm, wrap(env) if wrap else env, normalise)
    model.save(tmp_path / "model")
    with pytest.raises(rollahead.InputError, match=cause):
        our_returns(algorithm.load(tmp_path / "model"), pendulum())
    loaded = algorithm.load(tmp_path / "model", env=model.get_env())
    assert our_returns(loaded, pendulum()) == pytest.approx(their_returns(model), rel=1e-4)


@pytest.mark.parametrize(("algorithm", "maker"), [(SAC, pendulum), (MaskablePPO, salesman)])
def test_a_loaded_model_that_had_no_wrappers_plays(algorithm, maker, tmp_path):
    model = trained(algorithm, Monitor(maker()))
    model.save(tmp_path / "model")
    ours = our_returns(algorithm.load(tmp_path / "model"), maker())
    assert ours == pytest.approx(their_returns(model), rel=1e-4)


@pytest.mark.parametrize(
    ("wrap", "cause"),
    [
        (Reversed, "Reversed"),
        (Peeking, "Peeking"),
        (lambda env: wrappers.StickyAction(env, 0.5), "StickyAction"),
        (lambda env: wrappers.DelayObservation(env, 1), "DelayObservation"),
        (lambda env: VecFrameStack(DummyVecEnv([lambda: env]), 2), "VecFrameStack"),
    ],
)
def test_a_wrapper_that_is_no_function_of_the_state_is_named(wrap, cause):
    with pytest.raises(rollahead.InputError, match=cause):
        rollahead.make_agent("rollout", pendulum(), base=PPO("MlpPolicy", wrap(pendulum())))


def test_a_wrapper_that_only_the_problem_has_is_refused():
    with pytest.raises(rollahead.InputError, match="RescaleAction"):
        rollahead.make_agent("base", rescaled(pendulum()), policy=PPO("MlpPolicy", pendulum()))


def test_masks_that_the_problem_does_not_have_are_refused():
    env = ActionMasker(make("Parking"), lambda env: np.array([False, True, True]))
    with pytest.raises(rollahead.InputError, match="ActionMasker"):
        rollahead.make_agent("rollout", make("Parking"), base=MaskablePPO("MlpPolicy", env))


def test_a_recurrent_policy_is_refused_at_once():
    with pytest.raises(rollahead.InputError, match="recurrent"):
        rollahead.make_agent("base", cart_pole(), policy=RecurrentPPO("MlpLstmPolicy", cart_pole()))


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_wrapper_in_another_process_is_named():
    venv = SubprocVecEnv([lambda: mirrored(Monitor(pendulum()))], start_method="fork")
    model = PPO("MlpPolicy", venv)
    try:
        with pytest.raises(rollahead.InputError, match="TransformObservation"):
            rollahead.make_agent("base", pendulum(), policy=model)
        assert our_returns(model, mirrored(pendulum())) == pytest.approx(their_returns(model))
    finally:
        venv.close()


def test_it_can_be_sent_to_workers(tmp_path):
    env = rescaled(Monitor(pendulum(), str(tmp_path)))
    played = pendulum()
    agent = rollahead.make_agent("base", played, policy=trained(PPO, env, normalise=True))
    _, twin = pickle.loads(packed(played, agent))
    env.close()
    observation = played.reset(seed=0)[0]
    assert twin.act(observation) == agent.act(observation)

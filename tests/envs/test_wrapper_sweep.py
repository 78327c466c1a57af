"""Under each of Gymnasium's wrappers, a planner predicts what happens, or refuses by name."""

import importlib.util

import gymnasium as gym
import numpy as np
import pytest
from gymnasium import spaces, wrappers

import rollahead
from rollahead import InputError, make_agent

STEPS = 6
NEEDS = {
    "AtariPreprocessing": "ale_py",
    "ResizeObservation": "cv2",
    "RecordVideo": "moviepy",
    "ArrayConversion": "array_api_compat",
    "NumpyToTorch": "array_api_compat",
    "JaxToNumpy": "jax",
    "JaxToTorch": "jax",
}


def seen_as(env, space, function):
    return wrappers.TransformObservation(env, function, space)


def bounded(env):
    space = spaces.Box(-9, 9, env.observation_space.shape)
    return seen_as(env, space, lambda x: x.clip(-9, 9).astype(np.float32))


def as_image(env):
    space = spaces.Box(0, 255, (2, 2, 3), np.uint8)
    return seen_as(env, space, lambda x: np.resize(abs(x) * 99 % 255, (2, 2, 3)).astype(np.uint8))


def as_dict(env):
    return seen_as(env, spaces.Dict(x=env.observation_space), lambda x: {"x": x})


def continuous(env):
    if isinstance(env.action_space, spaces.Box):
        return env
    return wrappers.TransformAction(env, lambda u: int(u[0] > 0.9), spaces.Box(0, 1, (1,)))


def reversed_actions(env):
    space = env.action_space
    return wrappers.TransformAction(
        env, lambda u: space.n - 1 - u if isinstance(space, spaces.Discrete) else -u, space
    )


def as_atari(env):
    env.unwrapped.get_action_meanings = lambda: ["NOOP"]
    return wrappers.AtariPreprocessing(as_image(env), frame_skip=1)


WRAP = {
    "AddRenderObservation": wrappers.AddRenderObservation,
    "AddWhiteNoise": lambda env: wrappers.AddWhiteNoise(env, 0.5),
    "ArrayConversion": lambda env: wrappers.ArrayConversion(env, np, np),
    "AtariPreprocessing": as_atari,
    "Autoreset": wrappers.Autoreset,
    "ClipAction": lambda env: wrappers.ClipAction(continuous(env)),
    "ClipReward": lambda env: wrappers.ClipReward(env, -0.5, 0.5),
    "DelayObservation": lambda env: wrappers.DelayObservation(env, 2),
    "DiscretizeAction": lambda env: wrappers.DiscretizeAction(continuous(env), 3),
    "DiscretizeObservation": lambda env: wrappers.DiscretizeObservation(bounded(env), 2, True),
    "DtypeObservation": lambda env: wrappers.DtypeObservation(env, np.float16),
    "FilterObservation": lambda env: wrappers.FilterObservation(as_dict(env), ["x"]),
    "FlattenObservation": wrappers.FlattenObservation,
    "FrameStackObservation": lambda env: wrappers.FrameStackObservation(env, 2),
    "GrayscaleObservation": lambda env: wrappers.GrayscaleObservation(as_image(env)),
    "HumanRendering": wrappers.HumanRendering,
    "JaxToNumpy": lambda env: wrappers.JaxToNumpy(env),
    "JaxToTorch": lambda env: wrappers.JaxToTorch(env),
    "MaxAndSkipObservation": lambda env: wrappers.MaxAndSkipObservation(env, 2),
    "NormalizeObservation": wrappers.NormalizeObservation,
    "NormalizeReward": wrappers.NormalizeReward,
    "NumpyToTorch": lambda env: wrappers.NumpyToTorch(env),
    "ObstructView": lambda env: wrappers.ObstructView(env, 0.5, 10),
    "OrderEnforcing": wrappers.OrderEnforcing,
    "PassiveEnvChecker": wrappers.PassiveEnvChecker,
    "RecordEpisodeStatistics": wrappers.RecordEpisodeStatistics,
    "RecordVideo": lambda env: wrappers.RecordVideo(env, "videos", lambda episode: False),
    "RenderCollection": wrappers.RenderCollection,
    "RepeatAction": lambda env: wrappers.RepeatAction(env, 2),
    "RescaleAction": lambda env: wrappers.RescaleAction(continuous(env), *np.float32([3, 4])),
    "RescaleObservation": lambda env: wrappers.RescaleObservation(
        bounded(env), *np.float32([0, 1])
    ),
    "ReshapeObservation": lambda env: wrappers.ReshapeObservation(
        env, (1, *env.observation_space.shape)
    ),
    "ResizeObservation": lambda env: wrappers.ResizeObservation(as_image(env), (4, 4)),
    "StickyAction": lambda env: wrappers.StickyAction(env, 0.5),
    "TimeAwareObservation": wrappers.TimeAwareObservation,
    "TimeLimit": lambda env: wrappers.TimeLimit(env, 3),
    "TransformAction": reversed_actions,
    "TransformObservation": lambda env: seen_as(env, env.observation_space, lambda x: x / 2),
    "TransformReward": lambda env: wrappers.TransformReward(env, lambda reward: 3 * reward - 1),
}
NAMES = [name for name in wrappers.__all__ if name != "vector"]
HARMLESS = {
    *("Autoreset", "HumanRendering", "OrderEnforcing", "PassiveEnvChecker", "TimeLimit"),
    *("RecordEpisodeStatistics", "RecordVideo", "RenderCollection"),
    *("AddWhiteNoise", "ObstructView"),  # they change only what render() gives
}
UNPLANNABLE = {
    "AddRenderObservation",
    "AtariPreprocessing",
    "JaxToNumpy",
    "JaxToTorch",
    "NumpyToTorch",
}

pytestmark = pytest.mark.filterwarnings("ignore:.*WARN:UserWarning")  # Gymnasium's advice on spaces


@pytest.fixture
def wrap(name, tmp_path, monkeypatch):
    if name in NEEDS and not importlib.util.find_spec(NEEDS[name]):
        pytest.skip(f"{name} needs {NEEDS[name]}")
    monkeypatch.chdir(tmp_path)
    made = []

    def wrapped(env):
        env.unwrapped.metadata = env.metadata | {"render_fps": 1000}
        made.append(WRAP[name](env))
        return made[0]

    yield wrapped
    made[0].close()


def assert_predicts(env, seed):
    """Each real step is among those that the model gives from the state that an agent perceives."""
    agent = make_agent("random", env)
    model = agent.model
    observation, _ = env.reset(seed=seed)
    agent.reset()
    rng = np.random.default_rng(0)
    for _ in range(STEPS):
        states = agent.perceive(observation).repeat(32 if model.noise_size else 1, axis=0)
        controls = model.policy("random")(states[:1], int(rng.integers(99))).repeat(len(states), 0)
        action = agent.as_action(controls[0])
        w = model.disturbance(states, controls, rng.random((len(states), model.noise_size)))
        after, costs, done = model.step(states, controls, w)
        observation, reward, terminated, truncated, _ = env.step(action)
        ended = terminated or (truncated and not isinstance(env.unwrapped, rollahead.ModelEnv))
        flat = spaces.flatten(env.observation_space, observation)
        assert any(
            np.allclose(spaces.flatten(env.observation_space, seen), flat, atol=1e-4)
            and cost == pytest.approx(-reward, abs=1e-4)
            and end == ended
            for seen, cost, end in zip(model.observe(after), costs, done, strict=True)
        )
        if terminated or truncated:
            break


@pytest.mark.parametrize("name", NAMES)
def test_round_one_of_theirs(name, wrap):
    env = wrap(gym.make("Pendulum-v1", max_episode_steps=5, render_mode="rgb_array"))
    if name in UNPLANNABLE:
        with pytest.raises(InputError, match=name):
            make_agent("rollout", env)
    else:
        assert_predicts(env, seed=1)


@pytest.mark.parametrize("name", NAMES)
def test_round_one_of_ours(name, wrap):
    env = wrap(
        gym.make("rollahead/Parking-v0", spots=3, max_episode_steps=9, render_mode="rgb_array")
    )
    if name in HARMLESS:
        assert_predicts(env, seed=1)
        return
    with pytest.raises(InputError, match=name):
        make_agent("optimal", env)
    with pytest.raises(InputError, match=name):
        rollahead.evaluate(env, make_agent("rollout", env.unwrapped))

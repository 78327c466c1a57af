"""What every registered environment must do."""

import copy
import os
import pickle
import subprocess
import sys

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env, data_equivalence
from helpers import make

import rollahead
from rollahead.registration import ENVIRONMENTS


@pytest.fixture(params=ENVIRONMENTS)
def name(request):
    return request.param


@pytest.fixture(autouse=True)
def fast_frames(monkeypatch):
    for name in ENVIRONMENTS:
        maker = gym.envs.registration.load_env_creator(gym.spec(f"rollahead/{name}-v0").entry_point)
        monkeypatch.setitem(maker.metadata, "render_fps", 1000)


def wander(env, steps):
    """Yield the results of random actions, masked ones included, across episodes."""
    env.action_space.seed(0)
    for _ in range(steps):
        result = env.step(env.action_space.sample())
        yield result
        if result[2] or result[3]:
            env.reset()


def run_python(code):
    hidden = ("DISPLAY", "WAYLAND_DISPLAY", "SDL_VIDEODRIVER", "PYGAME_HIDE_SUPPORT_PROMPT")
    environment = {key: value for key, value in os.environ.items() if key not in hidden}
    done = subprocess.run(
        [sys.executable, "-c", code], env=environment, capture_output=True, text=True
    )
    return done.returncode, done.stdout, done.stderr


def test_gymnasiums_checker_has_no_complaint(name, recwarn):
    check_env(make(name).unwrapped)
    assert not recwarn.list


def test_observations_stay_in_the_space_and_are_never_shared(name):
    env = make(name)
    kept = [env.reset(seed=0)]
    copies = copy.deepcopy(kept)
    for observation, reward, terminated, truncated, info in wander(env, 300):
        assert observation in env.observation_space
        assert observation.dtype == env.observation_space.dtype
        assert (type(reward), type(terminated), type(truncated)) == (float, bool, bool)
        kept.append((observation, info))
        copies.append(copy.deepcopy(kept[-1]))
    assert data_equivalence(kept, copies, exact=True)


def test_changing_what_was_returned_does_not_change_the_episode(name):
    env, twin = make(name), make(name)
    observation, info = env.reset(seed=0)
    twin.reset(seed=0)
    for array in (observation, env.unwrapped.state, *info.values()):
        if isinstance(array, np.ndarray):
            array[...] = 0
    assert data_equivalence(list(wander(env, 5)), list(wander(twin, 5)), exact=True)


@pytest.mark.parametrize("clone", [copy.deepcopy, lambda env: pickle.loads(pickle.dumps(env))])
@pytest.mark.parametrize("mode", ["rgb_array", "human", "ansi"])
def test_a_copy_made_after_rendering_replays_exactly(name, mode, clone):
    with make(name, render_mode=mode) as env:
        env.reset(seed=1)
        list(wander(env, 2))
        frame = env.render()
        with clone(env) as twin:
            assert np.array_equal(twin.render(), frame)
            assert data_equivalence(list(wander(env, 10)), list(wander(twin, 10)), exact=True)


def test_frames_keep_their_size_and_follow_the_episode(name):
    env = make(name, render_mode="rgb_array")
    env.reset(seed=0)
    frames = [env.render(), *(env.render() for _ in wander(env, 15))]
    assert {(frame.shape, frame.dtype.name) for frame in frames} == {(frames[0].shape, "uint8")}
    assert frames[0].shape[2] == 3
    assert not np.array_equal(frames[0], frames[1])


def test_human_mode_opens_a_window_and_close_shuts_it(name):
    env = make(name, render_mode="human")
    env.reset(seed=0)
    import pygame

    assert pygame.display.get_init()
    assert env.render() is None
    env.close()
    env.close()
    assert env.unwrapped._window is None


def test_masks(name):
    env = make(name)
    _, info = env.reset(seed=0)
    if isinstance(env.action_space, gym.spaces.Box):
        assert env.action_space.is_bounded()
        return
    assert info["action_mask"].dtype == np.int8
    flat = env.get_wrapper_attr("action_masks")()
    assert flat.shape == (gym.spaces.flatdim(env.action_space),)
    assert flat.sum() == info["action_mask"].sum() > 0


def test_an_unknown_reset_option_is_ignored(name):
    env = make(name)
    assert data_equivalence(env.reset(seed=0, options={"options": 1}), env.reset(seed=0))


def test_an_action_outside_the_space_is_refused_and_changes_nothing(name):
    env = make(name).unwrapped
    env.reset(seed=0)
    state = env.state
    for action in (
        None,
        "nonsense",
        np.zeros((3, 99), int),
        np.full(env.action_space.shape, np.nan),
    ):
        with pytest.raises(rollahead.InputError):
            env.step(action)
    assert np.array_equal(env.state, state)


def test_a_step_outside_an_episode_is_refused(name):
    env = make(name).unwrapped
    env.action_space.seed(0)
    with pytest.raises(ValueError, match="has not begun"):
        env.step(env.action_space.sample())
    env.reset(seed=0)
    assert any(env.step(env.action_space.sample())[2] for _ in range(100_000))
    with pytest.raises(ValueError, match="has ended"):
        env.step(env.action_space.sample())


def test_a_copied_agent_decides_alike(name):
    env = make(name)
    agent = rollahead.make_agent(env.unwrapped.line_up[-1], env)
    observation, _ = env.reset(seed=0)
    observation = env.step(rollahead.make_agent("random", env).act(observation))[0]
    twins = copy.deepcopy(agent), pickle.loads(pickle.dumps(agent))
    action = agent.act(observation)
    assert all(np.array_equal(twin.act(observation), action) for twin in twins)


def test_a_fresh_process_without_a_display_draws_silently():
    code = f"""
import sys, gymnasium as gym
import rollahead
assert not {{"numba", "scipy", "pygame", "torch"}} & set(sys.modules)
names = {list(ENVIRONMENTS)}
envs = [gym.make(f"rollahead/{{name}}-v0", render_mode="rgb_array") for name in names]
[env.reset(seed=0) for env in envs]
assert "pygame" not in sys.modules
assert all(env.render().ndim == 3 for env in envs)
assert not sys.modules["pygame"].display.get_init()
"""
    assert run_python(code) == (0, "", "")


def test_the_id_with_its_module_needs_no_import():
    code = "import gymnasium as gym; print(gym.make('rollahead:rollahead/Parking-v0').action_space)"
    assert run_python(code) == (0, "Discrete(3)\n", "")


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("SpidersAndFlies", {"size": 2, "spiders": 1, "flies": 3}),
        ("SpidersAndFlies", {"size": 1000, "spiders": 200, "start": "random"}),
        ("Parking", {"spots": 1, "deadline": 1}),
        ("Parking", {"spots": 2000, "one_way": True, "costs": [1234567.8] * 2000}),
        ("Wordle", {"answers": ["a", "b"], "max_guesses": 1}),
        ("Wordle", {"answers": ["ab" * 20, "ßя" * 20], "hard": True, "max_guesses": 255}),
    ],
)
def test_the_smallest_and_largest_problems_fit_a_screen(name, options):
    env = make(name, render_mode="rgb_array", **options)
    env.reset(seed=0)
    assert all(100 < max(env.render().shape) <= 1080 for _ in wander(env, 5))

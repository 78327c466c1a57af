import copy

import gymnasium as gym
import numpy as np
import pytest
from helpers import SMALL_GRID
from scipy.stats import ks_2samp

WORDS = ["crane", "crate", "trace", "react", "slate", "geese", "error", "elder"]
BUDGETED = {"distances": 1 - np.eye(4), "risks": np.arange(16.0).reshape(4, 4), "budget": 10}
SETTINGS = {
    "Parking": {},
    "SpidersAndFlies": SMALL_GRID,
    "Wordle": {"answers": WORDS, "hard": True},
    "LinearQuadratic": {"horizon": 5},
    "CruiseControl": {"horizon": 5},
}


def make_vec(name, count, **more):
    return gym.make_vec(f"rollahead/{name}-v0", count, **SETTINGS[name] | more)


def episode_costs(envs, seed, each):
    """Of each copy's first episodes, under random play."""
    envs.reset(seed=seed), envs.action_space.seed(seed + 1000)
    costs, ended = np.zeros((envs.num_envs, each + 1)), np.zeros(envs.num_envs, int)
    while ended.min() < each:
        _, rewards, terminated, truncated, _ = envs.step(envs.action_space.sample())
        costs[np.arange(envs.num_envs), ended.clip(max=each)] -= rewards
        ended += terminated | truncated
    return costs[:, :each].ravel()


@pytest.mark.parametrize("name", SETTINGS)
def test_it_follows_the_law_of_the_single_environment(name):
    native, sync = make_vec(name, 1000), make_vec(name, 10, vectorization_mode="sync")
    assert type(native).__name__ == "ModelVectorEnv"
    assert ks_2samp(episode_costs(native, 0, 3), episode_costs(sync, 1, 60)).pvalue > 0.001


@pytest.mark.parametrize("name", SETTINGS)
def test_one_copy_plays_the_single_environments_episode(name):
    vector, single = make_vec(name, 1), gym.make(f"rollahead/{name}-v0", **SETTINGS[name])
    assert np.array_equal(vector.reset(seed=5)[0][0], single.reset(seed=5)[0])
    single.action_space.seed(0)
    done = False
    while not done:
        action = single.action_space.sample()
        observation, reward, done, _, info = single.step(action)
        observations, rewards, ended, _, infos = vector.step(np.array([action]))
        assert np.array_equal(observations[0], observation)
        assert (rewards[0], ended[0]) == (reward, done)
        for key in info:
            assert np.array_equal(infos[key][0], info[key])


@pytest.mark.parametrize("mode", ["NextStep", "SameStep"])
@pytest.mark.parametrize("name", SETTINGS)
def test_results_are_in_their_spaces_and_stay_as_they_were(name, mode):
    envs, kept = make_vec(name, 7, autoreset_mode=mode), []
    envs.action_space.seed(0)
    results = [envs.reset(seed=0)]
    for _ in range(20):
        kept.append(copy.deepcopy(results[-1]))
        results.append(envs.step(envs.action_space.sample()))
        assert results[-1][0] in envs.observation_space
    np.testing.assert_equal(results[:-1], kept)


@pytest.mark.parametrize("mode", ["NextStep", "SameStep"])
@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("Wordle", {"answers": ["cat"], "guesses": ["act", "cow", "dog", "cat"], "hard": True}),
        ("Wordle", {"answers": ["ab" * 20], "guesses": ["ba" * 20, "ac" * 20, "ab" * 20]}),
        ("TravelingSalesman", BUDGETED),
    ],
)
def test_infos_are_those_of_separate_copies(name, options, mode):
    name = f"rollahead/{name}-v0"
    native = gym.make_vec(name, 3, autoreset_mode=mode, **options)
    sync = gym.make_vec(name, 3, "sync", {"autoreset_mode": mode}, **options)
    native.action_space.seed(0)
    pairs = [(native.reset(seed=0)[1], sync.reset(seed=0)[1])]
    for _ in range(30):
        actions = native.action_space.sample()
        pairs.append((native.step(actions)[4], sync.step(actions)[4]))
    for ours, theirs in pairs:
        for key in {"feedback", "risk", "violation"} & theirs.keys():
            assert ours[key].tolist() == theirs[key].tolist()
            if "final_info" in theirs:
                ended = theirs["_final_info"]
                assert (ours["final_info"][key] == theirs["final_info"][key])[ended].all()


def test_the_step_after_the_end_starts_anew_and_costs_nothing():
    envs = make_vec("Parking", 3, deadline=1)
    envs.reset(seed=0)
    observations, rewards, terminated, *_ = envs.step([0, 0, 0])
    assert (observations[0, 1], rewards[0], terminated.all()) == (0, -40.25, True)
    observations, rewards, terminated, *_ = envs.step([0, 0, 0])
    assert (observations[0, 1], rewards[0], terminated.any()) == (1, 0, False)


def test_a_step_limit_truncates_and_keeps_the_last_observation():
    envs = make_vec("Parking", 3, max_episode_steps=2, autoreset_mode="SameStep")
    envs.reset(seed=0)
    for _ in range(2):
        assert not envs.step([0, 0, 0])[3].any()
        observations, _, terminated, truncated, info = envs.step([0, 0, 0])
        assert truncated.all()
        assert not terminated.any()
        assert (observations[0, 1], info["final_obs"][0][1]) == (1, 12 / 14)


def test_gymnasiums_vector_wrappers_work():
    envs = gym.wrappers.vector.RecordEpisodeStatistics(make_vec("LinearQuadratic", 4))
    envs.reset(seed=0)
    steps = [envs.step(np.zeros((4, 1))) for _ in range(5)]
    assert steps[-1][4]["episode"]["r"] == pytest.approx(sum(step[1] for step in steps))


@pytest.mark.parametrize("actions", [[0, 3], [-1, 0], [0], [0.5, 1], "park", [[0], [1, 2]]])
def test_bad_actions_are_refused(actions):
    envs = make_vec("Parking", 2)
    envs.reset()
    with pytest.raises(ValueError, match=r"Expected 2 actions|inhomogeneous"):
        envs.step(actions)


@pytest.mark.parametrize("count", [0, -1, 10**9])
def test_bad_counts_are_refused(count):
    with pytest.raises(ValueError, match="num_envs"):
        make_vec("Parking", count)

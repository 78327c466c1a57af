"""One contract, which `DummyVecEnv` and `BatchVecEnv` must both keep."""

import gymnasium as gym
import numpy as np
import pytest
from helpers import SMALL_GRID, make

import rollahead
from rollahead.envs.parking.env import ParkingEnv

pytest.importorskip("sb3_contrib")

from sb3_contrib.common.maskable.utils import get_action_masks, is_masking_supported
from sb3_contrib.common.wrappers import ActionMasker
from stable_baselines3.common.evaluation import evaluate_policy
from stable_baselines3.common.monitor import Monitor
from stable_baselines3.common.vec_env import DummyVecEnv, VecMonitor, VecNormalize

COUNT = 3
FORWARD = np.ones(COUNT, int)
NEVER_PARKS = 14 * 0.25 + 40
WORDS = ["cat", "cow", "dog"]
KINDS = {
    "dummy": lambda maker: DummyVecEnv([maker] * COUNT),
    "batch": lambda maker: rollahead.BatchVecEnv(maker(), COUNT),
    "separate": lambda maker: rollahead.BatchVecEnv(maker(), COUNT, batched=False),
}


@pytest.fixture(params=KINDS)
def vectorised(request):
    return KINDS[request.param]


def plant(**options):
    """x' = x + u, with no noise."""
    return make("LinearQuadratic", A=1, B=1, Q=1, R=1, x0=2, horizon=3, **options)


def play_forward(envs):
    envs.reset()
    total = 0
    while True:
        _, rewards, dones, infos = envs.step(FORWARD)
        total += rewards
        if dones.all():
            return total, infos


def test_an_episode_ends_with_its_last_observation_and_starts_again(vectorised):
    single = plant()
    first = single.reset()[0]
    envs = vectorised(plant)
    np.testing.assert_array_equal(envs.reset(), [first] * COUNT)
    for stage in range(3):
        observation, reward, done, _, info = single.step(np.float32([-0.5]))
        observations, rewards, dones, infos = envs.step(np.full((COUNT, 1), -0.5, np.float32))
        assert (rewards.dtype, dones.dtype, observations.dtype) == ("float32", bool, first.dtype)
        assert rewards == pytest.approx([reward] * COUNT)
        assert dones.tolist() == [stage == 2] * COUNT
        last = {"terminal_observation": observation} if done else {}
        np.testing.assert_equal(infos, [info | last | {"TimeLimit.truncated": False}] * COUNT)
        np.testing.assert_array_equal(observations, [first if done else observation] * COUNT)


def test_a_time_limit_is_told_apart_from_an_ending(vectorised):
    envs = vectorised(lambda: make("Parking", max_episode_steps=2))
    _, infos = play_forward(envs)
    assert envs.env_is_wrapped(gym.wrappers.TimeLimit, [0]) == [True]
    assert [info["TimeLimit.truncated"] for info in infos] == [True] * COUNT


@pytest.mark.parametrize(
    "maker",
    [
        lambda: make("Parking"),
        lambda: make("Wordle", answers=WORDS),
        lambda: make("SpidersAndFlies", **SMALL_GRID),
        lambda: make("CruiseControl"),
        lambda: gym.make("Taxi-v4" if "Taxi-v4" in gym.registry else "Taxi-v3"),
    ],
)
def test_infos_have_the_entries_of_the_single_environment(vectorised, maker):
    def kinds(info):
        return {key: (type(value), np.shape(value)) for key, value in info.items()}

    single = maker()
    envs = vectorised(maker)
    envs.seed(0)
    envs.reset()
    assert kinds(envs.reset_infos[1]) == kinds(single.reset(seed=0)[1])
    action = np.zeros(single.action_space.shape, single.action_space.dtype)
    info = envs.step(np.array([action] * COUNT))[3][1]
    info.pop("terminal_observation", None)
    assert info.pop("TimeLimit.truncated") is False
    assert kinds(info) == kinds(single.step(action[()])[4])


@pytest.mark.parametrize(
    ("name", "options", "key"),
    [
        ("Wordle", {"answers": WORDS}, "feedback"),
        ("TravelingSalesman", {"cities": 5, "risks": "random", "budget": 2}, "risk"),
    ],
)
def test_problems_with_infos_of_their_own_share_one_batch(name, options, key):
    envs = rollahead.BatchVecEnv(make(name, **options), COUNT)
    assert not isinstance(envs.venv, DummyVecEnv)
    envs.reset()
    assert all(info[key] for info in envs.step(FORWARD)[3])


def test_the_last_info_is_the_old_episodes_and_the_reset_info_the_new_ones(vectorised):
    envs = vectorised(lambda: make("TravelingSalesman", cities=6, max_episode_steps=1))
    envs.reset()
    before = [info["action_mask"].sum() for info in envs.reset_infos]
    infos = envs.step(get_action_masks(envs).argmax(axis=1))[3]
    assert [info["action_mask"].sum() + 1 for info in infos] == before
    assert [info["action_mask"].sum() for info in envs.reset_infos] == before


@pytest.mark.parametrize(
    "maker", [lambda: make("SpidersAndFlies", start="random"), lambda: gym.make("CartPole-v1")]
)
def test_a_seed_is_used_once_and_the_copies_differ(vectorised, maker):
    def used():
        env = maker()
        env.reset(seed=0)
        return env

    envs = vectorised(maker if vectorised is KINDS["dummy"] else used)
    assert len(np.unique(envs.reset(), axis=0)) == COUNT
    assert envs.seed(5) == [5, 6, 7]
    first = envs.reset()
    assert not np.array_equal(envs.reset(), first)
    envs.seed(5)
    np.testing.assert_array_equal(envs.reset(), first)


@pytest.mark.parametrize("starts", [[5, 5, 5], [5, 6, 7]])
def test_each_copy_gets_its_own_options_once(vectorised, starts):
    envs = vectorised(plant)
    envs.set_options([{"x0": [x]} for x in starts])
    assert envs.reset()[:, 0].tolist() == starts
    assert envs.reset()[:, 0].tolist() == [2] * COUNT


def test_monitor_reports_each_episode(vectorised):
    envs = vectorised(lambda: gym.wrappers.TransformReward(Monitor(make("Parking")), lambda r: 0))
    total, infos = play_forward(envs)
    assert envs.env_is_wrapped(Monitor) == [True] * COUNT
    assert total.tolist() == [0] * COUNT
    assert [info["episode"]["r"] for info in infos] == [-NEVER_PARKS] * COUNT


def test_stable_baselines_wrappers_and_evaluation_work(vectorised):
    envs = VecNormalize(VecMonitor(vectorised(lambda: make("Parking"))), norm_obs=False)
    agent = rollahead.make_agent(
        "base", make("Parking"), policy=lambda states: 0 * states[:, 0] + 1
    )
    assert evaluate_policy(agent, envs, 6) == (-NEVER_PARKS, 0)
    assert envs.env_is_wrapped(Monitor) == [False] * COUNT


def test_masks_are_the_environments_or_its_maskers(vectorised):
    envs = vectorised(lambda: make("SpidersAndFlies", size=3))
    single = make("SpidersAndFlies", size=3)
    single.reset()
    envs.reset()
    np.testing.assert_array_equal(get_action_masks(envs), [get_action_masks(single)] * COUNT)
    envs = vectorised(lambda: ActionMasker(make("Parking"), lambda env: np.array([0, 1, 0])))
    envs.reset()
    assert get_action_masks(envs).tolist() == [[0, 1, 0]] * COUNT


def test_masking_is_supported_only_with_masks(vectorised):
    assert is_masking_supported(vectorised(lambda: make("Parking")))
    assert not is_masking_supported(vectorised(lambda: gym.make("CartPole-v1")))


def test_attributes_are_those_of_one_copy(vectorised):
    envs = vectorised(lambda: make("Parking"))
    assert envs.get_attr("action_space") == [gym.spaces.Discrete(3)] * COUNT
    assert [spec.id for spec in envs.get_attr("spec", [0, 2])] == ["rollahead/Parking-v0"] * 2
    assert envs.get_attr("model", 1)[0].control_space.n == 3
    envs.reset()
    assert envs.has_attr("state")
    for absent in ("num_envs", "nothing"):
        assert not envs.has_attr(absent)
        with pytest.raises(AttributeError):
            envs.get_attr(absent)


def test_one_copy_can_be_read_changed_and_called(vectorised):
    envs = vectorised(lambda: gym.make("CartPole-v1").unwrapped)
    envs.set_attr("gravity", 1.0, [1])
    assert envs.get_attr("gravity") == [9.8, 1.0, 9.8]
    ((observation, _),) = envs.env_method("reset", seed=3, indices=2)
    assert envs.get_attr("state", 2)[0] == pytest.approx(observation)


def test_a_subclass_keeps_its_own_rules(vectorised):
    class Dear(ParkingEnv):
        def step(self, action):
            observation, reward, *rest = super().step(action)
            return observation, 10 * reward, *rest

    assert play_forward(vectorised(Dear))[0].tolist() == [-10 * NEVER_PARKS] * COUNT


def test_rendering_gives_a_picture_of_each_copy(vectorised):
    envs = vectorised(lambda: make("Parking", render_mode="rgb_array"))
    envs.reset()
    assert [image.ndim for image in envs.get_images()] == [3] * COUNT


@pytest.mark.parametrize(
    "use",
    [
        lambda envs: envs.get_attr("state"),
        lambda envs: envs.env_method("status"),
        lambda envs: envs.set_attr("note", 1),
    ],
)
def test_what_one_batch_cannot_do_is_refused_with_the_way_out(use):
    shared, separate = (KINDS[kind](lambda: make("Parking")) for kind in ("batch", "separate"))
    shared.reset()
    separate.reset()
    use(separate)
    with pytest.raises(rollahead.InputError, match="batched=False"):
        use(shared)


def test_the_copies_log_in_the_monitors_file_and_leave_it_open(tmp_path):
    env = Monitor(make("Parking"), str(tmp_path))
    for _ in range(2):
        envs = rollahead.BatchVecEnv(env, COUNT)
        play_forward(envs)
        envs.close()
    env.close()
    rows = (tmp_path / "monitor.csv").read_text().splitlines()[2:]
    assert [float(row.split(",")[0]) for row in rows] == [-NEVER_PARKS] * 2 * COUNT

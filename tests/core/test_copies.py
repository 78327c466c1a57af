"""Copies of environments for workers and training."""

import itertools
import pickle
import random
import threading

import gymnasium as gym
import numpy as np
import pytest
from gymnasium import spaces, wrappers
from gymnasium.utils import EzPickle

import rollahead
from rollahead import InputError
from rollahead.core.evaluation.copies import packed

PRICE = 1.0


def copy_of(env):
    return pickle.loads(packed(env))[0]


def rewards(env, steps=30, seed=5):
    env.reset(seed=seed)
    env.action_space.seed(seed)
    return [float(env.step(env.action_space.sample())[1]) for _ in range(steps)]


class Counter(gym.Env):
    """Pays its price at each of 200 steps."""

    action_space = spaces.Discrete(2)
    observation_space = spaces.Discrete(201)
    price = 1.0

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.steps = 0
        return 0, {}

    def step(self, action):
        self.steps += 1
        return self.steps, self.pay(), self.steps == 200, False, {}

    def pay(self):
        return self.price


@pytest.mark.parametrize("change", ["gravity", "gear", "mass"])
def test_a_copy_of_mujoco_has_the_changed_physics(change):
    pytest.importorskip("mujoco")
    env = gym.make("Hopper-v5")
    stock = rewards(env)
    physics = env.unwrapped.model
    arrays = {"gravity": physics.opt.gravity, "gear": physics.actuator_gear}
    arrays.get(change, physics.body_mass)[:] *= 2
    assert rewards(copy_of(env)) == rewards(env) != stock


@pytest.mark.parametrize("name", ["Hopper-v5", "FrozenLake-v1", "rollahead/Parking-v0"])
def test_the_check_leaves_the_episode_and_the_statistics_as_they_were(name):
    if name == "Hopper-v5":
        pytest.importorskip("mujoco")

    def play(checked):
        env = wrappers.NormalizeReward(wrappers.RecordEpisodeStatistics(gym.make(name)))
        env.reset(seed=1)
        env.action_space.seed(1)
        held = getattr(env.unwrapped, "data", None)
        seen = []
        for step in range(20):
            if checked and step == 1:
                packed(env)
            observation, reward, terminated, truncated, _ = env.step(env.action_space.sample())
            seen.append((np.ravel(observation).tolist(), reward))
            if terminated or truncated:
                env.reset()
        assert held is getattr(env.unwrapped, "data", None)
        return seen, list(env.env.return_queue)

    assert play(checked=True) == play(checked=False)


def test_the_check_leaves_iterators_and_global_generators_as_they_were():
    class Levels(Counter):
        def __init__(self):
            self.levels = iter(range(10**6))

        def pay(self):
            return next(self.levels) + random.random() + np.random.rand()  # noqa: NPY002

    env = Levels()
    before = random.getstate(), np.random.get_state()[1].tolist()  # noqa: NPY002
    packed(env)
    assert (random.getstate(), np.random.get_state()[1].tolist()) == before  # noqa: NPY002
    assert next(env.levels) == 0


def test_nothing_is_recorded(tmp_path):
    monitor = pytest.importorskip("stable_baselines3.common.monitor")
    pytest.importorskip("moviepy")
    video = wrappers.RecordVideo(gym.make("CartPole-v1", render_mode="rgb_array"), tmp_path / "v")
    env = monitor.Monitor(wrappers.ClipReward(video, 0, 0.5), str(tmp_path / "log"))
    assert rewards(copy_of(env), 5) == [0.5] * 5
    assert env.env.env is video
    env.close()
    assert len((tmp_path / "log.monitor.csv").read_text().splitlines()) == 2
    assert video.episode_id == -1
    assert not list((tmp_path / "v").iterdir())


def test_what_travels_beside_still_shares_the_environment():
    env = gym.make("MountainCar-v0", max_episode_steps=5)
    twin, agent = pickle.loads(packed(env, rollahead.make_agent("rollout:simulations=1", env)))
    assert rollahead.evaluate(twin, agent, 1).mean_cost == 5


def test_a_copy_that_differs_late_in_the_episode_is_refused():
    class Forgetful(Counter):
        def __reduce__(self):
            return type(self), ()

        def pay(self):
            return self.price * (self.steps > 150)

    env = Forgetful()
    env.price = 2.0
    with pytest.raises(InputError, match="reward at step 151"):
        packed(env)


def test_what_cannot_be_pickled_is_named():
    env = Counter()
    env.lock = threading.Lock()
    with pytest.raises(InputError, match=r"Counter cannot be copied.*lock"):
        packed(env)


def test_the_constructor_makes_only_what_cannot_be_pickled():
    class Engine(Counter, EzPickle):
        def __init__(self):
            EzPickle.__init__(self)
            self.handle = (each for each in itertools.count())

    env = Engine()
    env.price = 3.0
    assert rewards(copy_of(env), 2) == [3, 3]


def test_views_that_only_the_constructor_can_make():
    class Viewed(Counter, EzPickle):
        def __init__(self):
            EzPickle.__init__(self)
            self.whole = np.zeros(2)
            self.part = self.whole[:1]
            self.bonus = 0.0

        def pay(self):
            self.whole[:] = self.steps
            return self.part[0]

    env = Viewed()
    assert rewards(copy_of(env), 2) == [1, 2]
    env.bonus = 1.0
    with pytest.raises(InputError, match="cannot be copied"):
        packed(env)


def test_an_environment_that_ignores_its_seed_can_be_copied():
    class Unseeded(Counter):
        def pay(self):
            return self.price + np.random.default_rng().random()

    env = Unseeded()
    env.price = 7.0
    assert 7 <= rewards(copy_of(env), 1)[0] < 8


def test_a_local_class_still_sees_its_globals(monkeypatch):
    class Local(Counter):
        def pay(self):
            return PRICE

    copy_of(env := Local())
    monkeypatch.setitem(globals(), "PRICE", 4.0)
    assert rewards(env, 1) == [4]

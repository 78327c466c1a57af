"""Planning where a subclass, a wrapper, a mask or a later edit changes an environment."""

import json
import pickle
import random
import subprocess
import sys

import cloudpickle
import gymnasium as gym
import numpy as np
import pytest
from gymnasium import spaces, wrappers
from gymnasium.envs.registration import EnvSpec
from gymnasium.envs.toy_text import FrozenLakeEnv
from helpers import agrees, exact_cost, first_decision, make, sampled

import rollahead
from rollahead import InputError, make_agent, model_of
from rollahead.envs.parking.env import ParkingEnv

SHARED = np.random.default_rng(0)


def route(env):
    return type(model_of(env)).__name__


# MuJoCo


def save_joints(env):
    return env.data.qpos.copy(), env.data.qvel.copy()


def load_joints(env, saved):
    env.set_state(*saved)


@pytest.mark.parametrize("hooks", [{}, {"snapshot": save_joints, "restore": load_joints}])
def test_a_model_of_mujoco_has_the_physics_of_the_moment(hooks):
    pytest.importorskip("mujoco")
    env = gym.make("InvertedPendulum-v5")
    physics = env.unwrapped.model
    physics.opt.gravity[2] = -30
    model = model_of(env, **hooks)
    observation, _ = env.reset(seed=0)
    for array in (physics.actuator_gear, physics.body_mass, physics.opt.gravity):
        states = model.observer().see(observation)
        after, _, _ = model.step(states, np.array([[0.5]]), np.zeros(1, int))
        observation, *_ = env.step(np.float32([0.5]))
        assert model.observe(after)[0] == pytest.approx(observation, abs=1e-9)
        array[:] *= 2


def test_an_engine_out_of_reach_keeps_its_episode_and_its_present_parameters():
    def engine():
        x = 0
        while True:
            x = yield x

    class Cart(gym.Env, gym.utils.EzPickle):
        action_space = spaces.Discrete(2)
        observation_space = spaces.Discrete(9)

        def __init__(self):
            gym.utils.EzPickle.__init__(self)
            self.engine = engine()
            self.toll = 1.0
            next(self.engine)

        def reset(self, *, seed=None, options=None):
            return self.engine.send(0), {}

        def step(self, action):
            x = self.engine.send(self.snapshot() + 1)
            return x, -self.toll, x == 4, False, {}

        def snapshot(self):
            return self.engine.gi_frame.f_locals["x"]

        def restore(self, saved):
            self.engine.send(saved)

    env = Cart()
    env.reset()
    observation, *_ = env.step(0)
    agent = make_agent("rollout:simulations=1", env)
    env.toll = 5.0
    assert agent.decide(observation).q_factors.tolist() == [15, 15]


def test_hooks_on_a_copy_that_has_lost_a_change_are_refused():
    class Rebuilt(Late):
        def __reduce__(self):
            return type(self), (None,)

        def step(self, action):
            return 0, float(len(self.source or "")), True, False, {}

    with pytest.raises(InputError, match="went differently"):
        model_of(Rebuilt("changed"), snapshot=lambda env: 0, restore=lambda env, saved: None)


# Subclasses and wrappers of an environment with a table


class Rich(FrozenLakeEnv):
    def step(self, action):
        cell, reward, *rest = super().step(action)
        return cell, 10 * reward, *rest


class Near(FrozenLakeEnv):
    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.s = 14
        return 14, {}


class Bonus(gym.Wrapper):
    def step(self, action):
        cell, reward, terminated, truncated, info = self.env.step(action)
        if cell == 63:
            reward += 9
        return cell, reward, terminated, truncated, info


def best_return(env, start, steps):
    values = np.zeros(len(env.P))
    for _ in range(steps):
        values = [
            max(
                sum(p * (r + (not end) * values[y]) for p, y, r, end in row)
                for row in rows.values()
            )
            for rows in env.P.values()
        ]
    return values[start]


@pytest.mark.parametrize(
    ("changed", "start", "scale"),
    [
        (lambda: Rich(map_name="8x8"), 0, 10),
        (Near, 14, 1),
        (lambda: Bonus(FrozenLakeEnv(map_name="8x8")), 0, 10),
    ],
)
def test_the_exact_cost_of_a_changed_lake_is_the_one_played(changed, start, scale):
    env = wrappers.TimeLimit(changed(), 60)
    cost = -scale * best_return(env.unwrapped, start, 60)
    assert exact_cost(env, "optimal") == pytest.approx(cost)
    assert agrees(sampled(env, "optimal", 60), cost)


class Tiring(FrozenLakeEnv):
    """The goal pays less at each visit."""

    def __init__(self):
        super().__init__(map_name="8x8")
        self.visits = []

    def step(self, action):
        cell, reward, *rest = super().step(action)
        if reward:
            self.visits.append(cell)
        return cell, reward / max(1, len(self.visits)), *rest


class Lottery(FrozenLakeEnv):
    def step(self, action):
        cell, reward, *rest = super().step(action)
        return cell, reward and float(self.np_random.random() < 0.999), *rest


class Fined(gym.Wrapper):
    def step(self, action):
        cell, reward, terminated, truncated, info = self.env.step(action)
        return cell, reward - truncated, terminated, truncated, info


@pytest.mark.parametrize(
    "changed",
    [Tiring, lambda: Lottery(map_name="8x8"), lambda: Fined(gym.make("FrozenLake8x8-v1"))],
)
def test_memory_chance_or_time_in_a_rare_step_rules_the_table_out(changed):
    assert route(changed()) == "Copied"


def test_a_table_whose_chances_are_out_of_date_is_not_used():
    class Flip(gym.Env):
        action_space = observation_space = spaces.Discrete(2)

        def __init__(self, heads):
            self.P = [[[(0.5, 0, 0, True), (0.5, 1, 1, True)]] * 2] * 2
            self.heads = heads

        def reset(self, *, seed=None, options=None):
            super().reset(seed=seed)
            return 0, {}

        def step(self, action):
            side = int(self.np_random.random() < self.heads)
            return side, side, True, False, {}

    assert route(Flip(0.5)) == "Tabular"
    assert route(wrappers.TransformReward(Flip(0.5), lambda reward: 2 * reward)) == "Tabular"
    assert route(Flip(0.8)) == "Copied"


# Subclasses and wrappers of our own


class Logged(gym.Wrapper):
    def __init__(self, env):
        super().__init__(env)
        self.rewards = []

    def step(self, action):
        observation, reward, terminated, truncated, info = self.env.step(action)
        self.rewards.append(float(reward))
        info["steps"] = len(self.rewards)
        return observation, reward, terminated, truncated, info


class Counted(ParkingEnv):
    resets = 0

    def reset(self, **keywords):
        self.resets += 1
        return super().reset(**keywords)


def test_what_only_watches_keeps_the_model():
    assert model_of(env := Logged(Counted())) is env.unwrapped.model
    assert route(env := Logged(gym.make("CartPole-v1"))) == "CartPole"
    assert route(other := Logged(gym.make("MountainCar-v0"))) == "Copied"
    assert env.rewards == other.rewards == []


class Taxed(ParkingEnv):
    def step(self, action):
        observation, reward, *rest = super().step(action)
        return observation, reward - 1, *rest


class Meddling(gym.Wrapper):
    def step(self, action):
        result = self.env.step(action)
        if result[1] < -99:
            self.env.reset()
        return result


class Blurring(gym.Wrapper):
    def reset(self, *, seed=None, options=None):
        observation, info = self.env.reset(seed=seed, options=options)
        observation[0] = 0
        return observation, info


class Narrowing(gym.Wrapper):
    def action_masks(self):
        return np.array([True, False, False])


@pytest.mark.parametrize("kind", [Taxed, Bonus, Meddling, Blurring, Narrowing])
def test_what_may_change_one_of_ours_is_refused(kind):
    env = kind(make("Parking")) if issubclass(kind, gym.Wrapper) else kind()
    with pytest.raises(InputError, match=kind.__name__):
        make_agent("optimal", env)


# Chance


@pytest.mark.parametrize("name", ["random", "base", "base:opener=1"])
def test_an_agent_that_does_not_plan_plays_under_other_costs(name):
    bare = make("Parking")
    doubled = wrappers.TransformReward(make("Parking"), lambda reward: 2 * reward)
    costs = [rollahead.evaluate(each, make_agent(name, each), 5).costs for each in (bare, doubled)]
    assert costs[1] == pytest.approx(2 * costs[0])
    with pytest.raises(InputError, match="TransformReward"):
        make_agent("base:policy=optimal", doubled)
    with pytest.raises(InputError, match="TransformAction"):
        make_agent(name, wrappers.TransformAction(bare, lambda x: 2 - x, bare.action_space))


def test_an_action_masker_with_the_same_masks_changes_nothing():
    masker = pytest.importorskip("sb3_contrib.common.wrappers").ActionMasker
    bare = make("Parking", spots=3)
    same = masker(make("Parking", spots=3), lambda env: env.unwrapped.action_masks())
    assert exact_cost(same, "optimal") == exact_cost(bare, "optimal")
    narrower = masker(bare, lambda env: env.unwrapped.action_masks() & [False, True, True])
    for name in ("random", "optimal"):
        with pytest.raises(InputError, match="ActionMasker"):
            make_agent(name, narrower)


class Late(gym.Env):
    """Action 1 at the start buys a ticket, which pays at step 70."""

    action_space = spaces.Discrete(2)
    observation_space = spaces.Discrete(71)

    def __init__(self, source):
        self.source = source

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.actions = ()
        return 0, {}

    def step(self, action):
        self.actions += (int(action),)
        ended = len(self.actions) == 70
        return len(self.actions), self.prize() if ended and self.wins() else 0.0, ended, False, {}

    def wins(self):
        return self.actions[0] == 1

    def prize(self):
        return 10.0


class Rare(Late):
    """No random play wins."""

    def wins(self):
        return all(self.actions)


@pytest.mark.parametrize("kind", [Late, Rare])
@pytest.mark.parametrize("source", [random.Random, np.random.RandomState, np.random.default_rng])
def test_a_late_or_rare_draw_is_sampled(kind, source):
    env = type("Drawn", (kind,), {"prize": lambda self: 20 * self.source.random()})(source(0))
    decision = first_decision(env, "rollout:simulations=32", base=lambda seen: 1)
    ticket = decision.controls.tolist().index(1)
    assert decision.std_errors[ticket] > 0.5
    assert decision.q_factors[ticket] == pytest.approx(-10, abs=4 * 20 / (12 * 32) ** 0.5)


@pytest.mark.parametrize("kind", [Late, Rare])
@pytest.mark.parametrize(
    ("name", "prize"),
    [
        ("random", lambda self: random.random()),
        ("np.random", lambda self: np.random.rand()),  # noqa: NPY002
        ("SHARED", lambda self: SHARED.random()),
    ],
)
def test_a_late_or_rare_global_draw_is_refused(kind, name, prize):
    env = type("Global", (kind,), {"prize": prize})(None)
    with pytest.raises(InputError, match=f"global generator {name},"):
        first_decision(env, "rollout:simulations=2", base=lambda seen: 1)


def test_a_draw_that_nothing_foretold_is_never_taken_for_certain():
    class Hidden(Rare):
        def prize(self):
            return getattr(self.source, "modnar"[::-1])()

    env = Hidden(random.Random(0))
    agent = make_agent("rollout:simulations=4", env, base=lambda seen: 1)
    observation, _ = env.reset(seed=0)
    with pytest.raises(InputError, match="drew a random number"):
        agent.act(observation)
    again = make_agent("rollout:simulations=4", agent.model, base=lambda seen: 1)
    assert again.decide(observation).std_errors.max() > 0


def test_an_environment_that_never_draws_stays_deterministic():
    assert model_of(Late(random.Random(0))).noise_size == 0
    assert model_of(gym.make("Acrobot-v1", max_episode_steps=5)).noise_size == 0


# Action masks


class Shelf(gym.Env):
    """Take two of four items, which pay 0 to 3. The reset takes one away at random."""

    action_space = spaces.Discrete(4)
    observation_space = spaces.Discrete(3)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.left = np.arange(4) != self.np_random.integers(4)
        return 0, self.info()

    def step(self, item):
        assert self.left[item]
        self.left[item] = False
        taken = 3 - int(self.left.sum())
        return taken, float(item), taken == 2, False, self.info()

    def info(self):
        return {"action_mask": self.left.astype(np.int8)}


class MethodShelf(Shelf):
    def info(self):
        return {}

    def action_masks(self):
        return self.left.tolist()


@pytest.mark.parametrize("kind", [Shelf, MethodShelf])
@pytest.mark.parametrize("turned", [False, True])
def test_masks_are_obeyed(kind, turned):
    env = wrappers.TransformAction(kind(), lambda a: 3 - a, None) if turned else kind()
    result = sampled(env, "rollout:lookahead=2,simulations=1", 8)
    for seed, cost in zip(result.seeds, result.costs, strict=True):
        env.reset(seed=int(seed))
        assert -cost == np.flatnonzero(env.unwrapped.left)[-2:].sum()
    sampled(env, "random", 20)


def test_a_mask_for_each_component():
    class Pair(Shelf):
        action_space = spaces.MultiDiscrete([4, 2])

        def step(self, action):
            assert action[1] == 0
            return super().step(action[0])

        def info(self):
            return {"action_mask": (self.left, np.int8([1, 0]))}

    assert sampled(Pair(), "multiagent-rollout:simulations=2", 3).mean_cost <= -3


def test_a_mask_that_a_wrapper_has_made_useless_is_refused():
    env = wrappers.TransformAction(Shelf(), lambda u: int(u[0]), spaces.Box(0, 3, (1,)))
    with pytest.raises(InputError, match="TransformAction changes the actions"):
        model_of(env)


def test_a_mask_in_info_travels_and_cannot_be_missed_silently():
    env = Shelf()
    observation, _ = env.reset(seed=0)
    agent = make_agent("random", env)
    with pytest.raises(InputError, match=r"before env\.reset"):
        agent.act(observation)
    twins = pickle.loads(pickle.dumps((env, agent)))
    assert np.array_equal(
        rollahead.evaluate(*twins, 9).costs, rollahead.evaluate(env, agent, 9).costs
    )


@pytest.mark.parametrize("scale", [None, 2])
def test_the_taxis_mask_is_obeyed(scale):
    env = gym.make("Taxi-v4", max_episode_steps=20)
    if scale:
        env = wrappers.TransformReward(env, lambda reward: scale * reward)
    assert route(env) == "Tabular"
    assert sampled(env, "random", 5).costs.max() <= 20 * (scale or 1)  # a masked pickup costs 10


# Changes after the agent was made


def set_force(env):
    env.unwrapped.force_mag = 1.0


def move_the_prize(env):
    env.unwrapped.P[14][2][0] = (1 / 3, 14, 5.0, False)


def shorten(env):
    env._max_episode_steps = 7


@pytest.mark.parametrize("limit", [None, -1])
@pytest.mark.parametrize(
    ("name", "change", "cause"),
    [("CartPole-v1", set_force, "force_mag"), ("FrozenLake-v1", move_the_prize, "The P ")],
)
def test_a_later_change_is_refused(name, change, cause, limit):
    env = gym.make(name, max_episode_steps=limit)
    agent = make_agent("base", env)
    observation, *_ = env.step(agent.act(env.reset(seed=0)[0]))
    change(env)
    with pytest.raises(InputError, match=cause):
        agent.act(observation)
    make_agent("base", env).act(observation)


def test_a_later_change_to_a_wrapper_is_refused():
    env = wrappers.ClipReward(gym.make("FrozenLake-v1"), 0, 0.5)
    agent = make_agent("base", env)
    shorten(env.env)
    with pytest.raises(InputError, match="max_episode_steps"):
        agent.act(0)


def test_a_later_change_takes_effect_in_a_copy():
    env = gym.make("MountainCar-v0", max_episode_steps=9)
    agent = make_agent("rollout:simulations=1", env)
    env.unwrapped.goal_position = env.unwrapped.goal_velocity = -9
    assert agent.decide(env.reset(seed=0)[0]).q_factors.tolist() == [1, 1, 1]


@pytest.mark.parametrize("wrap", [lambda env: env, lambda env: wrappers.ClipReward(env, 0, 1)])
def test_a_pole_may_lean_beyond_the_declared_space(wrap):
    env = gym.make("CartPole-v1", max_episode_steps=60)
    env.unwrapped.theta_threshold_radians = 1.0
    env = wrap(env)
    result = sampled(env, "base", 1, policy=lambda seen: 1)
    env.reset(seed=int(result.seeds[0]))
    steps = 1
    while not env.step(1)[2]:
        steps += 1
    assert result.mean_cost == -steps


# A forgotten agent.reset()


@pytest.mark.parametrize(
    ("name", "is_original"),
    [
        ("FrozenLake-v1", True),
        ("CartPole-v1", True),
        ("CartPole-v1", False),
        ("Pendulum-v1", False),
        ("Taxi-v4", False),
    ],
)
def test_the_steps_left_are_right_without_a_reset(name, is_original):
    env = gym.make(name, max_episode_steps=12)
    agent = make_agent("random", env if is_original else gym.make(name, max_episode_steps=12))
    env.action_space.seed(0)
    for seed in range(6):
        observation, _ = env.reset(seed=seed)
        for left in range(12, 0, -1):
            assert agent.perceive(observation)[0, -1] == left
            observation, _, terminated, *_ = env.step(env.action_space.sample())
            if terminated:
                break


def test_an_idle_original_does_not_stop_the_clock():
    idle = gym.make("FrozenLake-v1")
    idle.reset(seed=0)
    agent = make_agent("random", idle)
    assert [agent.perceive(0)[0, -1] for _ in range(3)] == [100, 99, 98]


# Registration


def test_the_spec_of_a_registered_problem_goes_through_json_and_to_another_process(monkeypatch):
    class Rent:
        start = 0
        controls = ("pay",)

        def __init__(self, price=1):
            self.price = price

        def step(self, state, control, w):
            return state, self.price, True

    monkeypatch.setitem(gym.registry, "Rent-v0", None)
    del gym.registry["Rent-v0"]
    spec = gym.make(rollahead.register("Rent-v0", Rent), price=3).spec
    assert json.loads(spec.to_json())["kwargs"] == {"price": 3}
    assert exact_cost(gym.make(EnvSpec.from_json(spec.to_json())), "optimal") == 3
    code = "import pickle, sys; env = pickle.load(sys.stdin.buffer).make(); env.reset(); "
    code += "print(env.step(0)[1])"
    run = subprocess.run(
        [sys.executable, "-c", code], input=cloudpickle.dumps(spec), capture_output=True, check=True
    )
    assert run.stdout.strip() == b"-3.0"

"""Planning on other people's Gymnasium environments."""

import copy
import pickle
import random
import threading

import gymnasium as gym
import numpy as np
import pytest
from gymnasium import spaces, wrappers
from helpers import agrees, exact_cost, first_decision, sampled
from hypothesis import given, settings
from hypothesis import strategies as st

import rollahead
from rollahead import InputError, make_agent, model_of
from rollahead.envs.from_gym.copied import Copied


def route(env):
    return type(model_of(env)).__name__


def q_factors(decision):
    return dict(zip(decision.controls.tolist(), decision.q_factors.tolist(), strict=True))


def lake(**options):
    return gym.make("FrozenLake-v1", **options)


class Walk(gym.Env):
    """Three steps, each of which pays its action. `seen` changes in place."""

    action_space = spaces.Discrete(2)
    observation_space = spaces.Dict({"steps": spaces.Discrete(4)})

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.seen = []
        return {"steps": 0}, {}

    def step(self, action):
        self.seen.append(action)
        return {"steps": len(self.seen)}, self.pay(action), len(self.seen) == 3, False, {}

    def pay(self, action):
        return float(action)


class Coin(Walk):
    """Pays for calling a coin, which comes from the generator that `kind` makes."""

    def __init__(self, kind):
        self.kind = kind

    def reset(self, *, seed=None, options=None):
        result = super().reset(seed=seed)
        self.source = {"nested": self.kind(int(self.np_random.integers(2**32)))}
        return result

    def pay(self, action):
        return float(action == (self.source["nested"].random() < 0.5))


class Engine(gym.Env):
    """Like a physics engine: its state is behind a handle that a copy cannot follow."""

    action_space, observation_space = spaces.Discrete(2), spaces.Discrete(100)

    def __init__(self):
        self.memory = threading.local()

    def __reduce__(self):
        return type(self), ()

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.memory.x = 0
        return 0, {}

    def step(self, action):
        self.memory.x += 1 + int(action)
        return self.memory.x, -1.0, self.memory.x >= 4, False, {}


def snapshot(env):
    return env.memory.x


def restore(env, saved):
    env.memory.x = saved


@pytest.mark.parametrize(
    ("name", "best"), [("FrozenLake-v1", 0.7442), ("FrozenLake8x8-v1", 0.9132), ("Taxi-v4", 7.93)]
)
def test_optimal_reaches_the_published_return(name, best):
    assert -exact_cost(gym.make(name), "optimal") == pytest.approx(best, abs=5e-5)


def test_the_optimum_is_reached_in_play():
    assert agrees(sampled(lake(), "optimal", 300), -0.7442)


@settings(max_examples=8)
@given(st.integers(1, 30), st.sampled_from([0.5, 2.0]), st.permutations(range(4)))
def test_time_limit_and_wrappers_against_backward_induction(limit, scale, order):
    env = wrappers.TransformReward(lake(max_episode_steps=limit), lambda r: scale * r - 0.01)
    env = wrappers.TransformAction(env, lambda a: order[a], spaces.Discrete(4))
    values, table = np.zeros(16), env.unwrapped.P
    for _ in range(limit):
        q = [
            [
                sum(p * (scale * r - 0.01 + (not end) * values[y]) for p, y, r, end in table[x][u])
                for u in order
            ]
            for x in range(16)
        ]
        values = np.max(q, axis=1)
    assert route(env) == "Tabular"
    assert first_decision(env, "optimal").q_factors == pytest.approx(-np.array(q[0]))


def test_an_environment_without_a_time_limit():
    assert exact_cost(gym.make("CliffWalking-v1"), "optimal") == pytest.approx(13)


def test_rollout_balances_the_pole_where_its_base_policy_cannot():
    env = gym.make("CartPole-v1")
    assert sampled(env, "base", 3).mean_cost > -300
    assert sampled(env, "rollout", 3).mean_cost == -500


@pytest.mark.parametrize("limit", [30, 500, -1])
def test_the_compiled_pole_policy_equals_the_stepped_one(limit):
    env = gym.make("CartPole-v1", max_episode_steps=limit)
    stepped = first_decision(env, "rollout", base=lambda seen: seen[3] > 0)
    assert q_factors(first_decision(env, "rollout")) == q_factors(stepped)


def test_cem_swings_the_pendulum_up():
    env = gym.make("Pendulum-v1", max_episode_steps=100)
    agent, (observation, _) = make_agent("cem", env), env.reset(seed=0)
    for _ in range(100):
        observation, *_ = env.step(agent.act(observation))
    assert observation[0] > 0.99


def changed(name, **attributes):
    env = gym.make(name)
    vars(env.unwrapped).update(attributes)
    return env


@pytest.mark.parametrize(
    ("make", "expected"),
    [
        (lambda: wrappers.RecordEpisodeStatistics(lake()), "Tabular"),
        (lambda: gym.make("Taxi-v4", is_rainy=True), "Tabular"),
        (lambda: gym.make("Taxi-v4", fickle_passenger=True), "Copied"),
        (lambda: wrappers.StickyAction(lake(), 0.3), "Copied"),
        (lambda: wrappers.NormalizeReward(lake()), "Copied"),
        (lambda: wrappers.FlattenObservation(lake()), "Copied"),
        (lambda: gym.make("CartPole-v1", sutton_barto_reward=True), "CartPole"),
        (lambda: changed("CartPole-v1", length=2.0), "CartPole"),
        (lambda: changed("CartPole-v1", kinematics_integrator="semi-implicit"), "Copied"),
        (lambda: gym.make("Pendulum-v1", g=3.0), "Pendulum"),
        (lambda: wrappers.ClipAction(gym.make("Pendulum-v1")), "Copied"),
        (lambda: wrappers.FrameStackObservation(gym.make("CartPole-v1"), 3), "Copied"),
        (lambda: gym.make("Acrobot-v1"), "Copied"),
        (lambda: gym.make("MountainCarContinuous-v0"), "Copied"),
    ],
)
def test_the_fastest_faithful_route_is_taken(make, expected):
    model = model_of(env := make())
    assert type(model).__name__ == expected
    agent = make_agent("rollout:simulations=1,horizon=1", model)
    assert env.action_space.contains(agent.act(env.reset(seed=0)[0]))
    assert agent.privileged == (expected == "Copied")
    assert not make_agent("random", model).privileged


@settings(max_examples=10)
@given(st.integers(0, 1000), st.lists(st.floats(0, 1, width=32), min_size=1, max_size=8))
def test_a_copy_predicts_a_wrapped_environment(seed, actions):
    env = wrappers.RescaleAction(gym.make("Pendulum-v1", max_episode_steps=len(actions)), 0, 1)
    env = wrappers.TransformReward(env, lambda r, inner=env.unwrapped: r + inner.state[1])
    model = model_of(env)
    states = model.observer().see(env.reset(seed=seed)[0])
    predicted = []
    for action in actions:
        states, costs, done = model.step(states, np.array([[action]]), np.zeros(1, int))
        predicted.append((model.observe(states)[0].tolist(), -costs[0], done[0]))
    steps = [env.step(np.float32([action])) for action in actions]
    assert predicted == [(seen.tolist(), reward, cut) for seen, reward, _, cut, _ in steps]


def test_planning_leaves_the_real_episode_untouched():
    def play(plan):
        env = wrappers.StickyAction(lake(max_episode_steps=4, desc=["SFFF"] * 3 + ["FFFG"]), 0.3)
        observation, _ = env.reset(seed=3)
        agent, steps = make_agent("rollout:simulations=4", env) if plan else None, []
        for action in (1, 2, 1, 2):
            if plan:
                agent.act(observation)
            steps.append(env.step(action))
            observation = steps[-1][0]
        return steps

    assert play(plan=True) == play(plan=False)


@pytest.mark.parametrize("kind", [np.random.default_rng, np.random.RandomState, random.Random])
def test_a_copy_cannot_foresee_a_coin(kind):
    env = Coin(kind)
    agent, decisions = make_agent("rollout:horizon=0,simulations=100", env), []
    for seed in range(4):
        agent.reset(0)
        decisions.append(q_factors(agent.decide(env.reset(seed=seed)[0])))
    assert all(each == decisions[0] for each in decisions)
    assert decisions[0][0] == pytest.approx(-0.5, abs=0.2)


def test_a_copy_of_the_lake_slips_as_the_table_says():
    env = lake(desc=["SG"], max_episode_steps=1)
    agent = make_agent("rollout:simulations=300", Copied(env))
    found = q_factors(agent.decide(env.reset(seed=0)[0]))
    assert found == pytest.approx({0: 0, 1: -1 / 3, 2: -1 / 3, 3: -1 / 3}, abs=0.1)
    assert agrees(
        rollahead.evaluate(env, make_agent("rollout:simulations=4", Copied(env)), 100), -1 / 3
    )


def test_a_base_policy_takes_one_observation():
    decision = first_decision(Walk(), "rollout", base=lambda seen: seen["steps"] % 2)
    assert q_factors(decision) == {0: -1, 1: -2}


def test_rollout_reaches_the_goal_where_its_base_policy_falls_in():
    def down_then_right(cell):
        return 2 if cell > 12 else 1

    env = lake(is_slippery=False, desc=["SFFF", "HFFF", "FFFF", "FFFG"])
    assert exact_cost(env, "base", policy=down_then_right) == 0
    assert exact_cost(env, "rollout", base=down_then_right) == -1


def test_a_large_table_that_changes_rarely_is_not_shared():
    class Treasure(Walk):
        """The chest opens only for three 19s, which no short replay meets."""

        action_space = spaces.Discrete(20)

        def __init__(self):
            self.chest = list(range(1000))

        def pay(self, action):
            return float(self.chest.pop()) if self.seen == [19] * 3 else 0.0

    env = Treasure()
    agent = make_agent("rollout", env, base=lambda seen: 19)
    assert agent.model.simulator.presumed
    state = agent.model.observer().see(env.reset(seed=0)[0]).repeat(2)
    for _ in range(3):
        state, costs, _ = agent.model.step(state, np.array([19, 19]), np.zeros(2, int))
    assert costs.tolist() == [-999, -999]
    assert len(env.chest) == 1000


def test_planning_works_after_rendering_and_records_nothing():
    env = wrappers.RenderCollection(gym.make("MountainCar-v0", render_mode="rgb_array"))
    observation, _ = env.reset(seed=0)
    decision = make_agent("rollout:simulations=2,horizon=3", env).decide(observation)
    assert decision.q_factors.tolist() == [4, 4, 4]
    assert len(env.render()) == 1


def test_a_copied_agent_travels_with_its_environment():
    env = Coin(np.random.default_rng)
    agent = make_agent("rollout:simulations=3", env)
    costs = rollahead.evaluate(env, agent, 10).costs
    for twins in (pickle.loads(pickle.dumps((env, agent))), copy.deepcopy((env, agent))):
        assert np.array_equal(rollahead.evaluate(*twins, 10).costs, costs)


def test_an_engine_is_refused_until_it_has_snapshot_and_restore():
    env = Engine()
    with pytest.raises(InputError, match=r"(?s)cannot be copied.*snapshot=snapshot"):
        model_of(env)
    with pytest.raises(InputError, match="went differently"):
        model_of(env, snapshot=snapshot, restore=lambda env, saved: None)
    with pytest.raises(InputError, match="two functions"):
        model_of(env, snapshot=snapshot)
    agent = make_agent("rollout", model_of(env, snapshot=snapshot, restore=restore))
    assert rollahead.evaluate(env, agent, 1).mean_cost == 2
    with_methods = type("Saved", (Engine,), {"snapshot": snapshot, "restore": restore})
    assert sampled(with_methods(), "rollout", 1).mean_cost == 2


def test_randomness_from_outside_is_refused():
    class Global(Walk):
        def pay(self, action):
            return random.random()

    with pytest.raises(InputError, match=r"self\.np_random"):
        model_of(Global())


def test_blackjack_is_refused():
    with pytest.raises(InputError, match="hidden card"):
        make_agent("rollout", gym.make("Blackjack-v1"))


def test_actions_that_planners_cannot_search_are_refused():
    env = Walk()
    env.action_space = spaces.Discrete(2, start=1)
    with pytest.raises(InputError, match="TransformAction"):
        model_of(env)


@pytest.mark.parametrize(
    ("made_for", "played"),
    [
        (lake, lambda: lake(is_slippery=False)),
        (lake, lambda: lake(max_episode_steps=5)),
        (lambda: gym.make("Pendulum-v1"), lambda: gym.make("Pendulum-v1", g=1.0)),
        (Walk, Walk),
    ],
)
def test_another_environment_is_refused(made_for, played):
    with pytest.raises(InputError, match="made for another"):
        rollahead.evaluate(played(), make_agent("random", made_for()))


def test_an_agent_notices_that_it_reads_an_idle_environment():
    idle, played = gym.make("MountainCar-v0"), gym.make("MountainCar-v0")
    agent, (observation, _) = make_agent("random", idle), played.reset(seed=0)
    with pytest.raises(InputError, match="not been reset"):
        agent.act(observation)
    idle.reset(seed=0)
    action = agent.act(observation)
    with pytest.raises(InputError, match="has not moved"):
        agent.act(played.step(action)[0])


def test_an_agent_that_is_never_reset_says_so():
    agent = make_agent("random", lake(max_episode_steps=1))
    agent.act(0)
    with pytest.raises(InputError, match=r"agent\.reset"):
        agent.act(0)


def test_predict_keeps_a_clock_for_each_copy():
    agent = make_agent("optimal", lake(max_episode_steps=2))
    agent.predict(np.array([0, 0]), episode_start=np.array([True, True]))
    agent.predict(np.array([0, 0]), episode_start=np.array([False, True]))
    actions, _ = agent.predict(np.array([14, 14]), episode_start=np.array([True, False]))
    assert 0 not in actions  # left is the one move that cannot reach the goal at once

"""Learning on plain classes, through their features."""

import functools
import json
import pickle

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env
from helpers import exact_cost, plain_env

import rollahead
from rollahead.learners import make_learner

pytest.importorskip("sb3_contrib")

from stable_baselines3 import A2C
from stable_baselines3.common import env_checker
from stable_baselines3.common.monitor import Monitor

BRIEF = {"n_envs": 4, "n_steps": 8}


class Shop:
    """Lost sales for eight days, with a fixed cost for each order. The end has no state."""

    start = (0, 0)

    def controls(self, state):
        return range(7 - state[1])

    def outcomes(self, state, order):
        return [(0, 0.2), (1, 0.3), (2, 0.3), (3, 0.2)]

    def step(self, state, order, demand):
        day, stock = state
        left = stock + order - demand
        cost = 3 * (order > 0) + 0.5 * max(left, 0) + 5 * max(-left, 0)
        return (None, cost, True) if day == 7 else ((day + 1, max(left, 0)), cost, False)

    def base_policy(self, state):
        return max(0, 1 - state[1])

    def features(self, state):
        return state


class Stairs:
    """A stride may not pass the top, which is two of them away."""

    start = 0
    controls = (1, 2, 3, 9)

    def legal(self, height):
        return [stride for stride in self.controls if height + stride <= 5]

    def step(self, height, stride, w):
        assert height + stride <= 5
        return height + stride, 1, height + stride == 5

    def base_policy(self, height):
        return 1

    def features(self, height):
        return [height]


class Machine:
    """It never ends. A repair costs 1, and a stage of being broken costs 3."""

    start = True
    controls = ("wait", "repair")
    average_cost = True
    max_stages = 20

    def outcomes(self, works, control):
        return [(True, 0.7), (False, 0.3)]

    def step(self, works, control, lasts):
        if control == "repair":
            return True, 1, False
        return works and lasts, 3 * (not works), False

    def features(self, works):
        return [works]


@functools.cache
def least_cost(day=0, stock=0):
    def q_factor(order):
        steps = [(Shop().step((day, stock), order, w), p) for w, p in Shop().outcomes(None, order)]
        return sum(p * (cost + (0 if done else least_cost(*x))) for (x, cost, done), p in steps)

    return min(map(q_factor, range(7 - stock)))


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    path = tmp_path_factory.mktemp("shop")
    rollahead.PolicyGradientAgent(plain_env(Shop())).learn(100_000, out=path)
    return path


def test_ppo_comes_near_the_optimum_and_rollout_improves_on_it(folder):
    env = plain_env(Shop())
    learned = exact_cost(env, "trained", path=folder)
    assert json.loads((folder / "agent.json").read_text())["algo"] == "maskable-ppo"
    assert exact_cost(env, "base") > 1.5 * least_cost()
    assert least_cost() - 1e-9 <= learned < 1.05 * least_cost()
    assert exact_cost(env, "rollout", base=folder) <= learned + 1e-9
    assert exact_cost(env, "rollout", base=folder, terminal=folder, horizon=2) < 1.05 * least_cost()


def test_a_saved_run_plays_episodes_and_resumes(folder):
    env = plain_env(Shop())
    agent = make_learner("ppo", env, resume=folder)
    result = rollahead.evaluate(env, agent, 200)
    assert abs(result.mean_cost - exact_cost(env, "trained", path=folder)) < 2 * result.ci95
    before = agent.run.steps
    assert agent.learn(1).run.steps > before
    with pytest.raises(rollahead.InputError, match="other spaces"):
        rollahead.make_agent("trained", plain_env(Stairs()), path=folder)


@pytest.mark.parametrize("algo", ["a2c", "recurrent-ppo"])
@pytest.mark.parametrize("problem", [Shop, Stairs])
def test_learners_without_masks_train_and_play_only_legal_controls(algo, problem):
    env = plain_env(problem())
    agent = rollahead.PolicyGradientAgent(env, algo, **BRIEF).learn(64)
    assert rollahead.evaluate(env, agent, 5).mean_cost >= 2


@pytest.mark.parametrize("wrap", [lambda env: env, Monitor])
def test_imitation_learns_the_teachers_controls(wrap):
    env = plain_env(Stairs())
    teacher = rollahead.make_agent("optimal", env)
    agent = rollahead.ImitationAgent(wrap(env), teacher, n_envs=4, rounds=2, n_epochs=100)
    assert rollahead.evaluate(env, agent.learn(64), exact=True).mean_cost == 2


def test_policy_iteration_improves_on_the_base_policy():
    env = plain_env(Stairs())
    agent = rollahead.PolicyIterationAgent(env, rounds=2).learn(2000)
    assert (exact_cost(env, "base"), rollahead.evaluate(env, agent, exact=True).mean_cost) == (5, 2)


def test_a_problem_that_never_ends_is_learned_in_truncated_episodes():
    env = plain_env(Machine())
    agent = rollahead.PolicyGradientAgent(env, n_envs=16, n_steps=32, gamma=0.9).learn(10_000)
    assert [env.model.decode(agent.act(works)) for works in (True, False)] == ["wait", "repair"]
    assert len(agent.run.points)
    with pytest.raises(rollahead.InputError, match="average_cost"):
        rollahead.PolicyIterationAgent(env)


def test_the_classs_discount_is_the_default_gamma():
    problem = Stairs()
    problem.discount = 0.8
    assert rollahead.PolicyGradientAgent(plain_env(problem)).settings["gamma"] == 0.8


@pytest.mark.parametrize("problem", [Shop, Stairs, Machine])
def test_the_feature_environment_passes_both_checkers(problem):
    env = rollahead.FeatureObservation(gym.make(rollahead.register("Checked-v0", problem)))
    with pytest.warns(UserWarning, match="different from the unwrapped"):  # said of every wrapper
        check_env(env)
    env_checker.check_env(env)
    del gym.registry["Checked-v0"]


@pytest.mark.parametrize("mode", ["NextStep", "SameStep"])
def test_the_vector_environment_plays_as_separate_copies_do(mode):
    name = rollahead.register("Stairs-v0", Stairs, max_episode_steps=3)
    native = gym.make_vec(name, 8, autoreset_mode=mode)
    separate = gym.vector.SyncVectorEnv(
        [lambda: rollahead.FeatureObservation(gym.make(name))] * 8, autoreset_mode=mode
    )
    assert type(native).__name__ == "ModelVectorEnv"
    np.testing.assert_equal(native.reset(seed=0)[0], separate.reset(seed=0)[0])
    for actions in np.random.default_rng(0).integers(4, size=(20, 8)):
        np.testing.assert_equal(native.step(actions)[:4], separate.step(actions)[:4])
    assert gym.make_vec(pickle.loads(pickle.dumps(gym.spec(name)))).num_envs == 1
    del gym.registry[name]


@pytest.mark.parametrize("batched", [True, False])
def test_batch_vec_env_shows_features_and_replaces_an_illegal_stride(batched):
    envs = rollahead.BatchVecEnv(plain_env(Stairs()), 2, batched=batched)
    assert envs.reset().tolist() == [[0], [0]]
    assert envs.step(np.array([0, 3]))[0].tolist() == [[1], [3]]
    assert envs.step(np.array([3, 3]))[2].tolist() == [False, True]


@pytest.mark.parametrize(
    "prepare", [rollahead.FeatureObservation, lambda env: rollahead.BatchVecEnv(env, 2)]
)
def test_a_model_of_the_users_own_plays_as_a_base_as_it_did_in_training(prepare):
    env = plain_env(Shop())
    model = A2C("MlpPolicy", prepare(env), seed=0, device="cpu")
    model.policy.action_net.bias.data[9] = 100  # past every state's list, so it fills the shelf
    full = exact_cost(env, "base", policy=lambda state: 6 - state[1])
    assert exact_cost(env, "base", policy=model) == pytest.approx(full)


@pytest.mark.parametrize(
    "use",
    [
        rollahead.PolicyGradientAgent,
        rollahead.ImitationAgent,
        rollahead.PolicyIterationAgent,
        rollahead.FeatureObservation,
        lambda env: env.vector(2),
        lambda env: rollahead.BatchVecEnv(env, 2),
    ],
)
def test_a_class_without_features_is_told_what_to_add(use):
    class Bare:
        start = 0
        controls = (1,)

        def step(self, state, control, w):
            return state, 1, True

    with pytest.raises(rollahead.InputError, match=r"Add a method features\(self, state\)"):
        use(plain_env(Bare()))


@pytest.mark.parametrize(
    ("later", "message"), [([np.nan], "finite numbers.*state 1"), ([1, 2], "equally many")]
)
def test_bad_features_are_refused(later, message):
    class Odd(Stairs):
        def features(self, height):
            return later if height else [0]

    envs = plain_env(Odd()).vector(2)
    envs.reset()
    with pytest.raises(rollahead.InputError, match=message):
        envs.step([0, 0])


def test_a_wrapper_that_changes_the_problem_goes_outside_the_features():
    def doubled(env):
        return gym.wrappers.TransformReward(env, lambda reward: 2 * reward)

    with pytest.raises(rollahead.InputError, match="FeatureObservation inside"):
        rollahead.PolicyGradientAgent(doubled(plain_env(Stairs())))
    env = doubled(rollahead.FeatureObservation(plain_env(Stairs())))
    assert rollahead.PolicyGradientAgent(env, **BRIEF).learn(128).run.points[:, 2].min() >= 4


def test_a_list_of_bases_may_hold_folders_and_trained_models(folder):
    env = plain_env(Shop())
    model = A2C("MlpPolicy", rollahead.FeatureObservation(env), seed=0, device="cpu")
    model.policy.action_net.bias.data[0] = 100  # it never orders

    def q_factors(base):
        decision = rollahead.make_agent("rollout", env, base=base).decide((0, 0))
        return decision.q_factors[np.argsort(decision.controls)]

    bases = [model, str(folder), "base"]
    alone = np.array([q_factors(base) for base in bases])
    assert (alone[1] < alone[[0, 2]]).all()
    assert (q_factors(bases) <= alone[1] + 1e-9).all()
    assert (q_factors([folder, model]) <= alone[1] + 1e-9).all()
    assert q_factors(bases).min() >= least_cost() - 1e-9

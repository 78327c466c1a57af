"""Real training, briefly."""

import gymnasium as gym
import numpy as np
import pytest
from helpers import SMALL_GRID, exact_cost, make, sampled
from sb3_contrib import ARS, MaskablePPO, RecurrentPPO
from stable_baselines3 import A2C, PPO

import rollahead
from rollahead.agents.learning import baselines
from rollahead.agents.learning.policy_iteration import lambda_returns
from rollahead.core.numerics.simulator import Stage
from rollahead.learners import make_learner

WORDS = ["crane", "crate", "trace", "react", "slate", "geese", "error", "elder", "mummy", "pizza"]
FIRST_FREE, OPTIMUM = 14.3982954, 11.1304808
TINY = {"n_envs": 8, "n_steps": 16, "learning_rate": 0.01}


@pytest.fixture(scope="module")
def half_trained(tmp_path_factory):
    folder = tmp_path_factory.mktemp("ppo")
    rollahead.PolicyGradientAgent(make("Parking"), n_envs=64).learn(80_000, out=folder)
    return folder


def test_ppo_learns_to_beat_the_base_policy(half_trained):
    assert exact_cost(make("Parking"), "trained", path=half_trained) < FIRST_FREE - 1


def test_rollout_improves_on_what_was_learned(half_trained):
    env = make("Parking")
    learned = exact_cost(env, "trained", path=half_trained)
    full = exact_cost(env, f"rollout:base={half_trained}")
    assert OPTIMUM - 1e-6 <= full < learned - 0.1
    truncated = f"rollout:base={half_trained},terminal={half_trained},horizon=5"
    assert exact_cost(env, truncated) < learned


def test_the_learned_value_is_a_cost_in_the_problems_units(half_trained):
    agent = rollahead.make_agent("trained", make("Parking"), path=half_trained)
    starts, chances = agent.model.starts()
    assert agent.cost_to_go(starts) @ chances == pytest.approx(agent.run.points[-1, 2], abs=2)


def test_any_object_with_predict_can_be_the_base(half_trained):
    env, ppo = make("Parking"), PPO.load(half_trained / "stable_baselines3.zip", device="cpu")
    ours = exact_cost(env, "rollout", base=half_trained)
    assert exact_cost(env, "rollout", base=ppo) == pytest.approx(ours)


@pytest.mark.parametrize(("algo", "steps"), [("a2c", 100_000), ("ars:n_envs=8", 150_000)])
def test_other_algorithms_learn_linear_quadratic_control(algo, steps):
    env = make("LinearQuadratic")
    agent = make_learner(algo, env).learn(steps)
    assert steps <= agent.run.steps < 1.05 * steps
    assert rollahead.evaluate(env, agent, 200).mean_cost < 1  # the base policy costs 1.44


def test_wordle_is_learned_through_letters():
    env = make("Wordle", answers=WORDS)
    agent = rollahead.PolicyGradientAgent(env, "maskable-ppo", n_envs=64, batch_size=256)
    assert agent.learn(30_000).run.policy.layers[-1].bias.shape == (6 * 26,)
    assert rollahead.evaluate(env, agent, exact=True).mean_cost < 2.6


def test_imitation_keeps_most_of_the_teachers_gain():
    env = make("SpidersAndFlies", **SMALL_GRID)
    student = make_learner("imitation:rounds=2,n_epochs=10", env).learn(60_000)
    base, teacher = 2.9910450, 2.6197459
    assert rollahead.evaluate(env, student, exact=True).mean_cost < (base + teacher) / 2


def test_imitation_of_a_teacher_with_continuous_controls():
    env = make("LinearQuadratic")
    student = make_learner("imitation:teacher=mpc,rounds=2,n_envs=50,batch_size=32", env)
    gap = sampled(env, "optimal", 100).gain_over(rollahead.evaluate(env, student.learn(2000), 100))
    assert gap.mean < 0.03


def test_policy_iteration_with_lookahead_is_near_the_optimum():
    env = make("Parking")
    agent = rollahead.PolicyIterationAgent(env, rounds=8).learn(300_000)
    assert exact_cost(env, "rollout", base=agent, lookahead=2) < 1.02 * OPTIMUM


def test_lambda_returns_by_hand():
    states = [np.array([[0.0], [0.0]]), np.array([[10.0]]), np.array([[20.0]])]
    costs, ends = [[1.0, 2.0], [3.0], [4.0]], [[True, False], [False], [True]]
    stages = [
        Stage(None, x, None, None, np.array(cost), None, np.array(done))
        for x, cost, done in zip(states, costs, ends, strict=True)
    ]
    second = 3 + 0.9 * (0.75 * 20 + 0.25 * 4)
    returns = lambda_returns(stages, 0.9, 0.25, lambda states: states[:, 0])
    assert np.concatenate(returns) == pytest.approx([1, 2 + 0.9 * (7.5 + second / 4), second, 4])
    assert lambda_returns(stages, 1, 1, None)[0].tolist() == [1, 9]


@pytest.mark.parametrize(
    ("library", "algo", "name", "options"),
    [
        (PPO, "ppo", "CruiseControl", {"horizon": 20}),
        (PPO, "ppo", "SpidersAndFlies", SMALL_GRID),
        (A2C, "a2c", "Wordle", {"answers": WORDS}),
        (MaskablePPO, "maskable-ppo", "SpidersAndFlies", SMALL_GRID),
        (RecurrentPPO, "recurrent-ppo", "Parking", {"observation": "raw"}),
        (RecurrentPPO, "recurrent-ppo", "LinearQuadratic", {"A": 0.9, "B": 1, "C": 1, "x0": 30}),
        (ARS, "ars", "LinearQuadratic", {"problem": "double-integrator"}),
    ],
)
def test_exports_choose_the_actions_of_the_model_that_was_trained(
    library, algo, name, options, tmp_path, monkeypatch
):
    built, build = [], baselines.build
    monkeypatch.setattr(baselines, "build", lambda *x: built.append(build(*x)) or built[-1])
    env, settings = make(name, **options), {"n_envs": 2} if algo == "ars" else TINY
    preprocessor = (
        rollahead.PolicyGradientAgent(env, algo, **settings)
        .learn(500, out=tmp_path)
        .run.preprocessor
    )
    ours = rollahead.make_agent("trained", env, path=tmp_path)
    live, loaded = built[0], library.load(tmp_path / "stable_baselines3.zip", device="cpu")
    continuous = isinstance(env.action_space, gym.spaces.Box)
    env.action_space.seed(0)
    for seed in range(3):
        observation, memories = env.reset(seed=seed)[0], [None, None]
        ours.reset()
        for _ in range(15):
            more = {"deterministic": True}
            if algo == "maskable-ppo":
                more["action_masks"] = env.unwrapped.action_masks()
            coded, memories[0] = live.predict(
                preprocessor.inputs(observation[None]), memories[0], **more
            )
            exported, memories[1] = loaded.predict(observation, memories[1], **more)
            action = ours.act(observation)
            trained = preprocessor.controls(coded)[0] if continuous else coded[0]
            np.testing.assert_allclose([trained, exported], [action, action], rtol=1e-4, atol=1e-5)
            observation, _, done, *_ = env.step(
                env.action_space.sample() if seed and not continuous else action
            )
            if done:
                break


def test_a_run_depends_on_its_seed_alone():
    runs = [
        rollahead.PolicyGradientAgent(make("Parking"), seed=seed, **TINY).learn(256).run
        for seed in (0, 1, 0)
    ]
    first, other, again = (run.policy.layers[0].weight for run in runs)
    assert np.array_equal(first, again)
    assert not np.array_equal(first, other)


def test_other_peoples_environments_can_be_learned():
    env = gym.make("FrozenLake-v1", is_slippery=False)
    agent = rollahead.PolicyGradientAgent(env, n_envs=16, batch_size=128, learning_rate=0.005)
    assert rollahead.evaluate(env, agent.learn(20_000), 3).mean_cost == -1


def test_the_batch_vec_env_feeds_stable_baselines_directly():
    envs = rollahead.BatchVecEnv(make("Parking", one_way=True), 16)
    model = MaskablePPO("MlpPolicy", envs, n_steps=8, seed=0, device="cpu").learn(128)
    buffer = model.rollout_buffer
    assert not buffer.action_masks[:, 0].any()  # the car cannot go back
    assert buffer.actions.min() == 1


@pytest.mark.parametrize(
    ("name", "spec", "cause"),
    [
        ("Parking", "pppo", "Did you mean 'ppo'"),
        ("Parking", "ppo:gama=0.9", "Did you mean 'gamma'"),
        ("Parking", "ppo:gamma=2", "gamma must be from 0 to 1"),
        ("Parking", "ppo:net_arch=[0]", "net_arch"),
        ("Parking", "ppo:n_envs=60000,n_steps=60000", "at most"),
        ("SpidersAndFlies", "ars", "several discrete components"),
        ("CruiseControl", "maskable-ppo", "finite set of controls"),
        ("CruiseControl", "imitation:teacher=oracle", "hidden state"),
    ],
)
def test_bad_settings_name_their_cause(name, spec, cause):
    with pytest.raises(rollahead.InputError, match=cause):
        make_learner(spec, make(name)).learn()
